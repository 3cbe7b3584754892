//! How much work the format takes, counted at two sizes.

use futures::{StreamExt, stream};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::state::format::{HEAD, Head, merge_start, object_key};
use crate::state::heads::{MERGE_EAGERLY, PACKS_BETWEEN_RUNS, PACKS_DURING_APPLY};

fn fleet(size: usize) -> Vec<Address> {
    (0..size).map(|n| address(&format!("node[{n}]"))).collect()
}

#[tokio::test]
async fn reading_takes_few_objects_and_one_change_writes_little() {
    for size in [100, 10_000] {
        let site = Site::sealed(&["ada role:admin", "bob role:writer"]).await;
        site.open("bob").await.unwrap();
        let (state, nodes) = (site.open("ada").await.unwrap(), fleet(size));
        apply(
            &state,
            nodes.iter().map(|node| put(node, "first")).collect(),
        )
        .await;

        let interceptor = Arc::default();
        let state = site.open_through("ada", &interceptor).await.unwrap();
        for node in &nodes[..12] {
            apply(&state, vec![put(node, "second")]).await;
        }
        let largest = (interceptor.written.lock().iter()).map(|it| it.1).max();
        assert!(
            largest < Some(16 * 1024),
            "{size} records: {largest:?} bytes"
        );

        let interceptor = Arc::default();
        let snapshot = site
            .open_through("bob", &interceptor)
            .await
            .unwrap()
            .snapshot();
        assert_eq!(snapshot.len(), size);
        assert_eq!(snapshot.get(&nodes[11]).unwrap().version.revision, 2);
        assert!(
            interceptor.operations() <= 12,
            "{size} records: {} reads",
            interceptor.operations()
        );
    }
}

#[tokio::test]
async fn changes_that_finish_together_share_a_swap() {
    let site = Site::unsealed();
    let (interceptor, nodes) = (Arc::default(), fleet(1000));
    let state = site.open_through("ada", &interceptor).await.unwrap();
    let transaction = state.transactions().begin(writing(&nodes)).await.unwrap();
    (stream::iter(&nodes).for_each_concurrent(20, async |node| {
        transaction.intend_create(node).await.unwrap();
        transaction.record(vec![put(node, "")]).await.unwrap();
    }))
    .await;
    transaction.finish(FinishRequest::default()).await.unwrap();

    let swaps = (interceptor.written.lock().iter())
        .filter(|it| it.0 == HEAD)
        .count();
    assert!(swaps <= 210, "{swaps} swaps for 2000 writes");
    assert_eq!(site.open("ada").await.unwrap().snapshot().len(), 1000);
    let objects = std::fs::read_dir(site.path("state/rec")).unwrap().count();
    assert!(objects < 25, "{objects} objects are left");
}

#[tokio::test]
async fn any_ancestor_is_found_in_a_few_reads() {
    let site = Site::unsealed();
    let (interceptor, mut ids) = (Arc::<StoreInterceptor>::default(), Vec::new());
    let state = site.open_through("ada", &interceptor).await.unwrap();
    let (store, mut head) = (&**state.storage().store(), Head::absent());
    for _ in 0..1000 {
        head.advance(ids.last().copied());
        let text = serde_json::to_vec(&head).unwrap();
        ids.push(Digest::of(&text));
        if Head::is_archived(head.number) {
            store
                .put(&object_key(Digest::of(&text)), text)
                .await
                .unwrap();
        }
    }
    assert!(head.ancestors.len() <= 36);
    for (number, id) in (1..head.number).zip(ids) {
        let before = interceptor.operations();
        assert_eq!(head.ancestor(number, store).await.unwrap(), Some(id));
        assert!(interceptor.operations() - before <= 2);
    }
    assert_eq!(
        reachable::archived_heads(store, &head).await.unwrap().len(),
        999 / 16
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(6), ..Default::default() })]

    #[test]
    fn merging_bounds_the_layers_and_rewrites_each_byte_a_few_times(
        batches in prop::collection::vec(prop_oneof![50 => 1..50usize, 1 => 1..100_000usize], 4000),
        unmerged in prop::sample::select(vec![MERGE_EAGERLY.0, PACKS_BETWEEN_RUNS.0, PACKS_DURING_APPLY.0]),
    ) {
        let (mut sizes, mut written, mut total) = (Vec::new(), 0, 0);
        for &batch in &batches {
            sizes.push(batch);
            total += batch;
            let start = merge_start(&sizes, unmerged).unwrap_or(sizes.len() - 1);
            let merged = sizes.drain(start..).sum();
            sizes.push(merged);
            written += merged;
            prop_assert!(sizes.len() <= unmerged + total.ilog(5) as usize);
        }
        prop_assert!(written <= 16 * total, "{} times", written / total);
    }
}
