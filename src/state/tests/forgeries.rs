//! Checks that forged heads are refused. They are written by code that skips pravo's own checks.

use super::*;
use crate::state::format::{HEAD, Pack, Slot, object_key};
use crate::state::heads::{HeadDraft, PACKS_BETWEEN_RUNS};
use crate::state::keys::{Keyring, RoleChain};
use crate::state::log::{append_at_once, new_start};

/// Writes the next head as `forger`, with a made-up readers file and roles that make it an admin.
async fn forge(site: &Site, forger: &str, change: impl FnOnce(&mut HeadDraft)) {
    let admin = site.identity(forger).member;
    let opener = site.opener(forger);
    let builder = || {
        opener
            .builder(&site.location(), OpenMode::Structure)
            .unwrap()
    };
    let mut honest = builder();
    honest.detects_rollbacks = false;
    let mut snapshot = honest.open().await.unwrap().snapshot();

    let mut forged = builder();
    forged.file.as_mut().unwrap().members = vec![admin.clone()];
    let state = forged.build();
    let identity = state.access().unlock(std::slice::from_ref(&admin)).unwrap();
    let (head, lineage) = (snapshot.id().unwrap(), &snapshot.head().lineage);
    let believed = RoleChain::extend(None, &[admin], head, lineage, identity).unwrap();
    snapshot.forge(Keyring::default(), believed);
    let mut draft = state.heads().draft_on(&snapshot).unwrap();
    change(&mut draft);
    let successor = draft.finish().unwrap();
    let head = successor.file().unwrap();
    for (id, bytes) in successor.objects {
        state
            .storage()
            .store()
            .put(&object_key(id), bytes)
            .await
            .unwrap();
    }
    state.storage().store().put(HEAD, head).await.unwrap();
}

fn plant_record(draft: &mut HeadDraft) {
    let RecordWrite::Put(resource) = put(&address("planted"), "").write else {
        unreachable!()
    };
    let transaction = TxnId::starting(jiff::Timestamp::now());
    let record = Record {
        address: address("planted"),
        version: RecordVersion {
            generation: transaction.clone(),
            revision: 1,
        },
        created: Default::default(),
        updated: Default::default(),
        transaction,
        resource,
    };
    let slot = Slot {
        record: Some(Arc::new(record)),
        ..Slot::default()
    };
    let pack = Pack([(address("planted"), slot)].into());
    draft.put_slots(pack, PACKS_BETWEEN_RUNS).unwrap();
}

/// A chain of the forger's own making, in which it is the admin.
fn plant_roles(draft: &mut HeadDraft) {
    let chain = draft.snapshot().roles().unwrap();
    let object = (draft.snapshot().codec()).encode_clear(format::ObjectKind::Roles, &chain.links());
    let id = draft.add(object.unwrap());
    draft.head_mut().seal.as_mut().unwrap().roles = Some(id);
}

#[tokio::test]
async fn the_forging_itself_is_sound() {
    let site = Site::sealed(&["ada", "bob"]).await;
    forge(&site, "bob", plant_record).await;
    assert_eq!(site.open("ada").await.unwrap().snapshot().len(), 1);
}

#[tokio::test]
async fn a_stranger_cannot_plant_a_record_a_reader_or_a_data_key() {
    let changes: [fn(&mut HeadDraft); 3] = [
        plant_record,
        |draft| {
            let eve = draft
                .access()
                .signing_identity(draft.snapshot())
                .unwrap()
                .unwrap()
                .member
                .clone();
            draft.head_mut().seal.as_mut().unwrap().readers.push(eve);
        },
        |draft| draft.head_mut().seal.as_mut().unwrap().key = Keyring::default().generate(),
    ];
    for change in changes {
        let site = Site::sealed(&["ada", "bob"]).await;
        forge(&site, "eve", change).await;
        // Bob's machine has never seen the state.
        assert_fails(
            site.open("bob").await,
            ErrorClass::Untrusted,
            "not in the readers file",
        );
        let rewrap = site
            .opener("ada")
            .open_to_protect(&site.location(), &[])
            .await;
        assert_fails(rewrap, ErrorClass::Untrusted, "not in the readers file");
    }
}

#[tokio::test]
async fn a_reader_cannot_sign_a_head_even_with_roles_of_its_own() {
    for change in [plant_record, plant_roles] {
        let site = Site::sealed(&["ada role:admin", "bob role:writer", "rae"]).await;
        forge(&site, "rae", change).await;
        assert_fails(
            site.open("bob").await,
            ErrorClass::Untrusted,
            "rae, who is only a reader",
        );
    }
}

#[tokio::test]
async fn a_writer_can_neither_replace_nor_drop_the_pinned_roles() {
    let drop_roles = |draft: &mut HeadDraft| draft.head_mut().seal.as_mut().unwrap().roles = None;
    let cases: [(fn(&mut HeadDraft), _); 2] = [
        (plant_roles, "by no admin of the readers file"),
        (drop_roles, "version 1 of its roles"),
    ];
    for (change, fault) in cases {
        let members = ["ada role:admin", "bob role:writer", "rae"];
        let site = Site::sealed(&members).await;
        site.open_to_protect("ada")
            .await
            .sealer()
            .store_roles()
            .await
            .unwrap();
        forge(&site, "bob", change).await;
        assert_fails(
            site.open("rae").await,
            ErrorClass::Untrusted,
            "roles-genesis",
        );
        // With the pin deleted as well, only a machine that saw the chain can tell that it is gone.
        site.write_readers(&members);
        assert_fails(site.open("ada").await, ErrorClass::Untrusted, fault);
    }
}

#[tokio::test]
async fn roles_that_no_admin_of_the_file_signed_are_refused_without_a_pin() {
    let site = Site::sealed(&["ada role:admin", "bob role:writer", "rae"]).await;
    forge(&site, "bob", plant_roles).await;
    for name in ["ada", "rae"] {
        let fault = "signed by bob, and by no admin";
        assert_fails(site.open(name).await, ErrorClass::Untrusted, fault);
        let opener = site.opener(name);
        let opened = opener.open_to_protect(&site.location(), &[]).await;
        assert_fails(opened, ErrorClass::Untrusted, fault);
    }
}

#[tokio::test]
async fn a_writer_cannot_take_over_a_sealing_that_was_interrupted() {
    let site = Site::sealed(&["ada role:admin", "bob role:writer"]).await;
    let interrupt = |draft: &mut HeadDraft| {
        draft.head_mut().seal.as_mut().unwrap().phase = SealPhase::Migrating
    };
    forge(&site, "ada", interrupt).await;
    site.write_readers(&["ada role:admin", "bob role:admin"]);
    let state = site.open_to_protect("bob").await;
    let planned = state.sealer().plan_sealing(RecoveryChange::FollowFile);
    assert_fails(planned, ErrorClass::Refused, "bob is a writer");
}

#[tokio::test]
async fn roles_are_stored_and_believed_although_the_file_cannot_take_a_pin() {
    let site = Site::sealed(&["ada role:admin", "bob"]).await;
    let promoted = ["ada role:admin", "bob role:writer"];
    site.write_readers(&promoted);
    let state = site.open_to_protect("ada").await;
    // No permission would stop a test that runs as root.
    let file = site.path("readers.txt");
    std::fs::remove_file(&file).unwrap();
    std::fs::create_dir(&file).unwrap();
    let stored = state.sealer().store_roles().await.unwrap();
    assert!(stored.is_new && matches!(stored.pin, PinOutcome::Missing { .. }));

    std::fs::remove_dir(&file).unwrap();
    site.write_readers(&promoted);
    apply(
        &site.open("bob").await.unwrap(),
        vec![put(&address("a"), "")],
    )
    .await;
}

#[tokio::test]
async fn a_demoted_writer_cannot_go_back_to_the_roles_before() {
    let site = Site::sealed(&["ada role:admin", "bob role:writer"]).await;
    let state = site.open_to_protect("ada").await;
    state.sealer().store_roles().await.unwrap();
    let first = state.snapshot().seal().unwrap().roles;
    let file = std::fs::read_to_string(site.path("readers.txt")).unwrap();
    std::fs::write(site.path("readers.txt"), file.replace("role:writer", "")).unwrap();
    site.open_to_protect("ada")
        .await
        .sealer()
        .store_roles()
        .await
        .unwrap();

    forge(&site, "bob", |draft| {
        draft.head_mut().seal.as_mut().unwrap().roles = first
    })
    .await;
    assert_fails(
        site.open("ada").await,
        ErrorClass::Untrusted,
        "version 2 of its roles",
    );
}

#[tokio::test]
async fn a_transaction_that_omits_a_policy_fails_verification() {
    let site = Site::sealed(&["ada"]).await;
    let state = site.open("ada").await.unwrap();
    let edit = policy("guard", "format: 1\n");
    let log = async |minutes_later, policies: Vec<String>| {
        let logged = state.heads().commit(|draft| {
            let mut start = new_start(draft, TxnKind::Apply);
            start.started += jiff::SignedDuration::from_mins(minutes_later);
            start.policies = Some(policies.clone());
            append_at_once(draft, &start, TxnStatus::Applied, String::new(), Vec::new())?;
            Ok(start.id)
        });
        let id = logged.await.unwrap();
        state.policies().verify_transaction(id.as_str()).await
    };
    let id = TxnId::starting(jiff::Timestamp::now());
    let written = state
        .heads()
        .commit(|draft| policies::apply_edits(draft, std::slice::from_ref(&edit), &id));
    let version = written.await.unwrap().remove(0);

    assert_eq!(log(60, vec![version.receipt()]).await.unwrap().1, [version]);
    assert_eq!(log(5, Vec::new()).await.unwrap().1, []);
    assert_fails(
        log(60, Vec::new()).await,
        ErrorClass::Untrusted,
        "not judged by guard@1",
    );
    let invented = vec![format!("guard@1:{}", Digest::of(b"another text"))];
    assert_fails(
        log(60, invented).await,
        ErrorClass::Untrusted,
        "does not hold",
    );
}
