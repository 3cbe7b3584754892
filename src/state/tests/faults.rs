//! Injects a failure at each store operation in turn, and checks that no change is lost or
//! repeated.

use jiff::{SignedDuration, Timestamp};

use super::*;

/// Creates two objects as an apply would. `created` gets those that the provider made.
async fn create(state: &State, created: &mut Vec<Address>) -> Result<()> {
    let snapshot = state.snapshot();
    let mut wanted = vec![address("a"), address("b")];
    wanted.retain(|address| snapshot.get(address).is_none());
    let request = BeginRequest {
        creates: wanted.clone(),
        ..writing(&wanted)
    };
    let transaction = state.transactions().begin(request).await?;
    let work = async {
        for address in &wanted {
            transaction.intend_create(address).await?;
            created.push(address.clone());
            transaction.record(vec![put(address, "s3cret")]).await?;
        }
        Ok(())
    };
    let worked = work.await;
    let finished = transaction.finish(FinishRequest::default()).await;
    worked.and(finished.map(drop))
}

/// Makes all leases stale. Their process is the test itself, so they never look dead otherwise.
async fn expire_leases(state: &State) {
    let expire = state.heads().commit(|draft| {
        let long_ago = Timestamp::now() - SignedDuration::from_mins(11);
        for holder in draft.base().locks().holders() {
            draft.locks_mut().renew(holder.id(), long_ago)?;
        }
        Ok(())
    });
    expire.await.unwrap();
    state.heads().reload().await.unwrap();
}

/// Runs an apply with `fault` at operation `at`, and checks the recovery. Returns whether the run
/// got as far as that operation.
async fn survives(site: Site, fault: InjectedFault, at: usize) -> bool {
    let case = format!("{fault:?} at operation {at}");
    let interceptor = Arc::new(StoreInterceptor {
        fault: Some((fault, at)),
        ..StoreInterceptor::default()
    });
    let mut created = Vec::new();
    let outcome = match site.open_through("ada", &interceptor).await {
        Ok(state) => create(&state, &mut created).await,
        Err(error) => Err(error),
    };
    if let Err(error) = &outcome {
        assert!(
            error.to_string().contains("No space left"),
            "{case}: {error}"
        );
    }

    let state = site.open("ada").await.expect(&case);
    expire_leases(&state).await;
    let snapshot = state.snapshot();
    for made in &created {
        let is_recorded = snapshot.get(made).is_some();
        assert!(
            is_recorded || snapshot.is_unsettled(made),
            "{case}: {made} is forgotten"
        );
        assert!(is_recorded || outcome.is_err(), "{case}: nothing was said");
    }

    for file in std::fs::read_dir(site.path("unsaved"))
        .into_iter()
        .flatten()
    {
        let path = file.unwrap().path();
        let bytes = std::fs::read(&path).unwrap();
        let is_clear = String::from_utf8_lossy(&bytes).contains("s3cret");
        assert_eq!(is_clear, !snapshot.is_sealed(), "{case}");
        let restored = state
            .editor()
            .restore(&path, &bytes, false, Default::default())
            .await;
        restored.expect(&case);
    }
    // An address that is still unsettled now was never created.
    let unlock = UnlockRequest {
        name: None,
        force: false,
        allow_create: true,
        timeout: Default::default(),
    };
    state.locks().unlock(&unlock).await.expect(&case);
    create(&state, &mut created).await.expect(&case);
    assert_eq!(
        created,
        [address("a"), address("b")],
        "{case}: one was made twice"
    );

    let state = site.open("ada").await.expect(&case);
    let protection = state.auditor().status().await.expect(&case);
    assert_eq!(
        (protection.records, protection.unsettled.len()),
        (2, 0),
        "{case}"
    );
    interceptor.operations() > at
}

async fn at_every_operation(fault: InjectedFault, site: impl AsyncFn() -> Site) {
    let mut at = 0;
    while survives(site().await, fault, at).await {
        at += 1;
    }
    assert!(at > 15, "only {at} operations");
}

#[tokio::test]
async fn an_operation_that_fails_loses_nothing() {
    at_every_operation(InjectedFault::Refused, async || Site::unsealed()).await;
}

#[tokio::test]
async fn an_answer_that_is_lost_repeats_nothing() {
    at_every_operation(InjectedFault::AnswerLost, async || {
        Site::sealed(&["ada"]).await
    })
    .await;
}

#[tokio::test]
async fn a_store_that_goes_away_loses_nothing() {
    at_every_operation(InjectedFault::Outage, async || Site::sealed(&["ada"]).await).await;
    at_every_operation(InjectedFault::OutageAfter, async || Site::unsealed()).await;
}

#[tokio::test]
async fn a_sealing_that_is_cut_off_anywhere_can_be_run_again() {
    let seal = async |state: Result<State>, site: &Site| {
        let state = state?;
        let plan = state.sealer().plan_sealing(RecoveryChange::FollowFile)?;
        state.sealer().seal(&plan, &site.path("shares")).await
    };
    for at in 0.. {
        let site = Site::unsealed();
        apply(
            &site.open("ada").await.unwrap(),
            vec![put(&address("a"), "s3cret")],
        )
        .await;
        site.write_readers(&["ada"]);
        let interceptor = Arc::new(StoreInterceptor {
            fault: Some((InjectedFault::Outage, at)),
            ..StoreInterceptor::default()
        });
        if seal(site.open_through("ada", &interceptor).await, &site)
            .await
            .is_ok()
        {
            assert!(at > 8, "only {at} operations");
            break;
        }
        let state = site.open("ada").await.unwrap();
        assert_fails(
            state.transactions().begin(writing(&[])).await,
            ErrorClass::Refused,
            "protect init",
        );
        seal(Ok(state), &site).await.unwrap();

        let snapshot = site.open("ada").await.unwrap().snapshot();
        let attributes = &snapshot
            .get(&address("a"))
            .unwrap()
            .resource
            .values
            .attributes;
        assert_eq!(attributes.get("content"), Some(&"s3cret".into()));
        for file in walkdir::WalkDir::new(site.path("state")) {
            let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
            assert!(
                !String::from_utf8_lossy(&bytes).contains("s3cret"),
                "at {at}"
            );
        }
    }
}

#[tokio::test]
async fn a_run_that_was_silent_too_long_loses_its_lock_and_keeps_its_work() {
    let site = Site::sealed(&["ada", "bob"]).await;
    let [a, b] = [address("a"), address("b")];
    let ada = site.open("ada").await.unwrap();
    apply(&ada, vec![put(&b, "old")]).await;
    let slow = ada
        .transactions()
        .begin(writing(&[a.clone(), b.clone()]))
        .await
        .unwrap();
    slow.intend_create(&a).await.unwrap();

    let bob = site.open("bob").await.unwrap();
    assert!(!bob.snapshot().is_unsettled(&a));
    expire_leases(&bob).await;
    apply(&bob, vec![put(&address("c"), "")]).await;
    let snapshot = bob.snapshot();
    assert!(snapshot.is_unsettled(&a));
    assert_eq!(
        snapshot.get(&b).unwrap().resource.facts.mark,
        Some(RefreshMark::Unfinished)
    );

    let late = slow.record(vec![put(&a, "made")]).await;
    assert_fails(late, ErrorClass::Locked, "pravo state restore");
    let log = bob.log().entries().await.unwrap();
    assert_eq!(
        (log[1].status, &log[1].changes[0].action),
        (TxnStatus::Interrupted, &RecordAction::Unsettled)
    );
}

#[tokio::test]
async fn a_run_that_lost_its_locks_starts_nothing_and_keeps_what_it_finished() {
    let site = Site::unsealed();
    let zone = address("zone");
    let state = site.open("ada").await.unwrap();
    let transaction = state
        .transactions()
        .begin(writing(&[address("zone")]))
        .await
        .unwrap();
    transaction.record(vec![put(&zone, "first")]).await.unwrap();
    transaction.confirm_locks().await.unwrap();

    let other = site.open("bob").await.unwrap();
    expire_leases(&other).await;
    let successor = other
        .transactions()
        .begin(writing(&[address("zone")]))
        .await
        .unwrap();
    successor.finish(FinishRequest::default()).await.unwrap();

    let late = transaction.record(vec![put(&zone, "second")]).await;
    assert_fails(late, ErrorClass::Locked, "pravo state restore");
    assert_fails(
        transaction.confirm_locks().await,
        ErrorClass::Locked,
        "lock lost",
    );

    let kept = std::fs::read_dir(site.path("unsaved"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    let bytes = std::fs::read(kept.path()).unwrap();
    let restored = other
        .editor()
        .restore(&kept.path(), &bytes, false, Default::default())
        .await;
    assert_eq!(restored.unwrap(), [zone]);
}
