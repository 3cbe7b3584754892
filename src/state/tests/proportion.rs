//! A transaction writes in proportion to what it changed, and what it wrote reads back whole.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::*;
use crate::state::format::delta::{diff, patch};
use crate::state::format::json_size;

const LARGE: usize = 1_000_000;
/// Three heads, a lease, an entry of the log and a small layer, with room to spare.
const SMALL_WRITE_BYTES: usize = 48 * 1024;

/// Numbered lines, so that no two stretches are alike.
fn text(size: usize) -> String {
    String::from_iter((0..size / 10).map(|line| format!("é{line:07}\n")))
}

async fn both_kinds() -> [Site; 2] {
    [Site::unsealed(), Site::sealed(&["ada"]).await]
}

struct WriteMeter<'a> {
    site: &'a Site,
    interceptor: Arc<StoreInterceptor>,
}

impl WriteMeter<'_> {
    fn of(site: &Site) -> WriteMeter<'_> {
        let interceptor = Arc::default();
        WriteMeter { site, interceptor }
    }

    /// Runs `act` on a freshly opened state, and returns the bytes that it wrote. Also checks that
    /// another fresh open reads the same content, from only a few objects.
    async fn bytes(&self, act: impl AsyncFnOnce(&State)) -> usize {
        let state = self
            .site
            .open_through("ada", &self.interceptor)
            .await
            .unwrap();
        act(&state).await;
        let (written, wire) = (state.snapshot(), Arc::default());
        let read = self.site.open_through("ada", &wire).await.unwrap();
        let read = read.snapshot();
        assert!(read.records().eq(written.records()), "the records differ");
        assert!(read.outputs() == written.outputs(), "the outputs differ");
        assert!(read.policies().eq(written.policies()), "policies differ");
        assert!(wire.operations() <= 14, "{} reads", wire.operations());
        self.interceptor.bytes_written()
    }

    async fn writes_little(&self, what: &str, act: impl AsyncFnOnce(&State)) {
        let bytes = self.bytes(act).await;
        assert!(bytes < SMALL_WRITE_BYTES, "{what}: {bytes} bytes");
    }
}

async fn set_output(state: &State, name: &str, value: Option<&str>) {
    let output = value.map(|value| Output {
        value: value.into(),
        sensitive: false,
        declared_type: None,
    });
    let finish = FinishRequest {
        outputs: [(name.into(), output)].into(),
        ..FinishRequest::default()
    };
    let transaction = state
        .transactions()
        .begin(BeginRequest::default())
        .await
        .unwrap();
    transaction.finish(finish).await.unwrap();
}

/// Records a change that `edit` makes to the record at `at`.
async fn revise(state: &State, at: &Address, edit: impl FnOnce(&mut Resource)) {
    let mut resource = state.snapshot().resource(at).unwrap().clone();
    edit(&mut resource);
    let write = RecordWrite::Put(resource);
    apply(
        state,
        vec![RecordChange {
            write,
            ..put(at, "")
        }],
    )
    .await;
}

#[tokio::test]
async fn small_changes_never_rewrite_the_large_records_beside_them() {
    for site in both_kinds().await {
        let meter = WriteMeter::of(&site);
        // More layers than may stay unmerged, the last of them much smaller than the others.
        for (index, size) in [1000, 1000, 1000, 1000, 1000, 100].into_iter().enumerate() {
            let large = put(&address(&format!("large[{index}]")), &text(size * 500));
            meter.bytes(async |it| apply(it, vec![large]).await).await;
        }
        for round in 0..12 {
            let small = put(&address("small"), &round.to_string());
            (meter.writes_little("a small record", async |it| apply(it, vec![small]).await)).await;
        }
    }
}

#[tokio::test]
async fn a_large_record_is_not_rewritten_for_a_small_reason() {
    for site in both_kinds().await {
        let (meter, mut at, mut content) = (WriteMeter::of(&site), address("big"), text(LARGE));
        let create = async |state: &State| {
            apply(state, vec![put(&at, &content)]).await;
            let grow = |it: &mut Resource| {
                it.values.private = text(100_000).into();
                let others = (0..8000).map(|n| address(&format!("other[{n}]")));
                it.facts.dependencies = others.collect();
            };
            revise(state, &at, grow).await;
        };
        assert!(meter.bytes(create).await > LARGE);

        for round in 0..4 {
            let confirm = async |state: &State| {
                let record = state.snapshot().get(&at).unwrap().clone();
                let mut resource = record.resource.clone();
                resource.facts.read_at = jiff::Timestamp::from_second(round).ok();
                resource.values.config_digest = round.to_string();
                let refreshes = [(at.clone(), Refresh::new(&record, resource, false))];
                state.editor().write_refreshes(&refreshes).await.unwrap();
            };
            meter.writes_little("confirming", confirm).await;

            content = content.replace(&format!("é{:07}", round * 31_000), "another line");
            let attributes =
                Value::map([("content", content.as_str().into()), ("n", round.into())]);
            let edit = |it: &mut Resource| it.values.attributes = attributes;
            (meter.writes_little("a line", async |it| revise(it, &at, edit).await)).await;

            let replace = async |state: &State| {
                let write = RecordWrite::Put(state.snapshot().resource(&at).unwrap().clone());
                let transaction = state
                    .transactions()
                    .begin(writing(&[at.clone()]))
                    .await
                    .unwrap();
                for write in [RecordWrite::Remove, write] {
                    let change = RecordChange {
                        write,
                        ..put(&at, "")
                    };
                    transaction.record(vec![change]).await.unwrap();
                }
                transaction.finish(FinishRequest::default()).await.unwrap();
            };
            meter.writes_little("replacing", replace).await;

            let to = address(&format!("moved[{round}]"));
            let rename = async |it: &State| {
                drop(it.editor().rename(&at, &to, <_>::default()).await.unwrap())
            };
            meter.writes_little("moving", rename).await;
            at = to;

            let interrupt = async |state: &State| {
                let _held = state
                    .transactions()
                    .begin(writing(&[at.clone()]))
                    .await
                    .unwrap();
                state
                    .heads()
                    .commit(|draft| locks::reclaim(draft, |_| true))
                    .await
                    .unwrap();
            };
            meter.writes_little("marking", interrupt).await;
        }
    }
}

#[tokio::test]
async fn a_large_output_is_written_once_and_is_not_copied() {
    for site in both_kinds().await {
        let (meter, large) = (WriteMeter::of(&site), text(LARGE));
        let bytes = (meter.bytes(async |it| set_output(it, "large", Some(&large)).await)).await;
        assert!((LARGE..LARGE * 3 / 2).contains(&bytes), "{bytes} bytes");
        for round in 0..8 {
            let value = round.to_string();
            let set = async |state: &State| set_output(state, "small", Some(&value)).await;
            meter.writes_little("another output", set).await;
        }

        let record = async |state: &State| {
            apply(state, vec![put(&address("a"), "")]).await;
            let written = meter.interceptor.written.lock();
            assert!(written.iter().all(|(key, _)| key != "outputs.json"));
        };
        meter.writes_little("no output", record).await;
    }
}

#[tokio::test]
async fn a_policy_is_written_without_the_others() {
    let site = Site::sealed(&["ada"]).await;
    let (meter, by) = (
        WriteMeter::of(&site),
        TxnId::starting(jiff::Timestamp::now()),
    );
    let edit = async |state: &State, edits: &[PolicyEdit]| {
        (state
            .heads()
            .commit(|draft| policies::apply_edits(draft, edits, &by))
            .await)
            .unwrap();
        let transaction = state
            .transactions()
            .begin(BeginRequest::default())
            .await
            .unwrap();
        // The end of a transaction writes the copies.
        transaction.finish(FinishRequest::default()).await.unwrap();
    };
    let large = [policy("large", &text(LARGE))];
    meter.bytes(async |state| edit(state, &large).await).await;
    for round in 0..8 {
        let small = [policy(&format!("small{}", round % 3), &round.to_string())];
        (meter.writes_little("a policy", async |it| edit(it, &small).await)).await;
    }
    let state = site.open("ada").await.unwrap();
    assert_eq!(state.snapshot().policies().count(), 4);
    assert_eq!(state.policies().history().await.unwrap().len(), 9);
}

#[tokio::test]
async fn what_was_deleted_is_not_read_for_ever() {
    for site in both_kinds().await {
        let (state, big) = (site.open("ada").await.unwrap(), address("big"));
        let small = put(&address("small"), "");
        apply(&state, vec![put(&big, &text(LARGE)), small]).await;
        set_output(&state, "large", Some(&text(LARGE))).await;
        let forget = async |state: &State| {
            state.editor().remove(&[big], <_>::default()).await.unwrap();
            set_output(state, "large", None).await;
        };
        WriteMeter::of(&site)
            .writes_little("deleting", forget)
            .await;
        let left = state.heads().reload().await.unwrap();
        let bytes = left.stored_bytes();
        assert!(bytes < 4096, "{bytes} bytes");
    }
}

#[tokio::test]
async fn any_run_of_edits_moves_and_deletes_reads_back_as_it_was_written() {
    let site = Site::unsealed();
    let (meter, mut rng) = (WriteMeter::of(&site), StdRng::seed_from_u64(7));
    let pick = |rng: &mut StdRng| address(&format!("r[{}]", rng.gen_range(0..5)));
    for _ in 0..60 {
        let (at, to) = (pick(&mut rng), pick(&mut rng));
        let line = format!("é{:07}", rng.gen_range(0..300));
        let content = text(rng.gen_range(1..4) * 3000).replace(&line, "ü");
        let choice = rng.gen_range(0..5);
        let act = async |state: &State| {
            let [has_source, has_target] = [&at, &to].map(|it| state.snapshot().get(it).is_some());
            let lock_timeout = <_>::default();
            match choice {
                0 if has_source => state.editor().remove(&[at], lock_timeout).await.unwrap(),
                1 | 2 if has_source && !has_target => {
                    state.editor().rename(&at, &to, lock_timeout).await.unwrap();
                }
                3 => set_output(state, &at.to_string(), Some(&content)).await,
                _ => apply(state, vec![put(&at, &content)]).await,
            }
        };
        meter.bytes(act).await;
    }
}

fn tree() -> impl Strategy<Value = Value> {
    let stretch = ("[aé語😀\n]{0,3}", 0..400usize).prop_map(|(unit, times)| unit.repeat(times));
    let leaf = prop_oneof![
        Just(Value::Null),
        (0..3i64).prop_map(Value::from),
        prop::collection::vec(stretch, 0..6).prop_map(|it| it.concat().as_str().into()),
    ];
    leaf.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::list),
            prop::collection::vec(("[abc]", inner), 0..4).prop_map(Value::map),
        ]
    })
}

/// Returns the size of the edits.
fn check_edits(old: &Value, new: &Value) -> usize {
    let stored = serde_json::to_vec(&diff(old, new)).unwrap();
    let patched = patch(old.clone(), serde_json::from_slice(&stored).unwrap());
    assert!(patched.as_ref() == Some(new));
    stored.len()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(8), ..Default::default() })]

    #[test]
    fn edits_make_the_new_value_of_the_old(old in tree(), new in tree(), other in tree()) {
        check_edits(&old, &new);
        // Edits that are laid on the wrong value may fail, and must not panic.
        patch(other, diff(&old, &new));
    }

    #[test]
    fn a_few_changes_to_a_long_text_take_few_bytes(
        changes in prop::collection::vec((0..10_000usize, "[éê😀]{0,9}"), 0..4),
    ) {
        let old = text(100_000);
        let mut lines = Vec::from_iter(old.lines());
        changes.iter().for_each(|(line, new)| lines[*line] = new);
        let (old, new) = (old.as_str().into(), lines.join("\n").as_str().into());
        prop_assert!(check_edits(&old, &new) < json_size(&new) / 10);
    }
}
