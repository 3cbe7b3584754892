//! Reading the log: in which order, and how far.

use std::path::Path;

use super::*;
use crate::state::format::PolicyAction;
use crate::state::log::append_edit;

/// The newest entries, and how many objects were read for them.
async fn newest(
    state: &State,
    interceptor: &StoreInterceptor,
    limit: usize,
) -> (Vec<LogEntry>, usize) {
    let (before, mut entries) = (interceptor.operations(), Vec::new());
    let mut log = state.log().reader(Some(limit)).unwrap();
    while let Some(entry) = log.next().await.unwrap() {
        entries.push(entry);
    }
    (entries, interceptor.operations() - before)
}

fn ids(entries: &[LogEntry]) -> Vec<TxnId> {
    entries.iter().map(|entry| entry.id.clone()).collect()
}

#[tokio::test]
async fn a_limit_bounds_what_is_read_and_the_first_entry_waits_for_few_others() {
    let (site, interceptor) = (Site::unsealed(), Arc::default());
    let state = site.open_through("ada", &interceptor).await.unwrap();
    for _ in 0..100 {
        (state
            .heads()
            .commit(|draft| append_edit(draft, String::new()))
            .await)
            .unwrap();
    }
    let all = ids(&state.log().entries().await.unwrap());
    assert_eq!(all.len(), 100);
    for limit in [0, 1, 4, 5, 40, 100] {
        let (entries, reads) = newest(&state, &interceptor, limit).await;
        assert_eq!(ids(&entries), all[..limit]);
        assert!(reads <= limit + limit.div_ceil(32) + 1, "{limit}: {reads}");
    }

    let before = interceptor.operations();
    state
        .log()
        .reader(None)
        .unwrap()
        .next()
        .await
        .unwrap()
        .unwrap();
    assert!(interceptor.operations() - before <= 33);
}

#[tokio::test]
async fn transactions_come_as_they_began_however_they_ended() {
    let (site, interceptor) = (Site::unsealed(), Arc::default());
    let state = site.open_through("ada", &interceptor).await.unwrap();
    let mut running = Vec::new();
    for _ in 0..6 {
        running.push(
            state
                .transactions()
                .begin(BeginRequest::default())
                .await
                .unwrap(),
        );
    }
    for index in [4, 1, 5, 0, 2] {
        running[index]
            .finish(FinishRequest::default())
            .await
            .unwrap();
    }
    let begun = Vec::from_iter(running.iter().rev().map(|it| it.id().clone()));
    for limit in 0..=6 {
        assert_eq!(
            ids(&newest(&state, &interceptor, limit).await.0),
            begun[..limit]
        );
    }
}

#[tokio::test]
async fn a_log_of_format_1_is_read_no_further_for_its_policy_changes() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/state/fixtures");
    let (site, wire) = (Site::unsealed(), Arc::<StoreInterceptor>::default());
    let location = Location::Local(fixtures.join("unsigned-roles-1/pravo.state"));
    let mut builder = (site.opener("ada").builder(&location, OpenMode::Structure)).unwrap();
    builder.store = Arc::new(InterceptedStore {
        store: builder.store,
        interceptor: wire.clone(),
    });
    let state = builder.open().await.unwrap();
    let (entries, reads) = newest(&state, &wire, 1).await;
    assert_eq!(entries[0].policy_changes[0].action, PolicyAction::Added);
    // Two entries, and four of the six policy objects.
    assert!(reads <= 6, "{reads} reads");
}
