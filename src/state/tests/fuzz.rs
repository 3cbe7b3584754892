//! The readers file and a state's objects under [`crate::fuzz`].

use std::collections::BTreeMap;

use rand::Rng;
use tokio::runtime::Runtime;

use super::*;
use crate::fuzz::mutate::{self, pick};
use crate::fuzz::{FuzzRng, run_round};
use crate::state::format::{HEAD, OBJECTS, object_key};

/// The files of a store, by key.
type Files = BTreeMap<String, Vec<u8>>;

#[test]
fn a_readers_file_grants_only_what_it_spells_out() {
    let site = Site::unsealed();
    site.write_readers(&["ada role:admin", "bob role:writer # on call", "rae"]);
    let listed = std::fs::read_to_string(site.path("readers.txt")).unwrap();
    let sample = format!("# Readers\n\n{listed}roles-genesis {}\n", Digest::of(b""));
    let words = [
        "\n",
        "\r\n",
        "#",
        " ",
        "role:admin",
        "ada",
        "AGE-SECRET-KEY-1X",
    ];
    let make = |rng: &mut FuzzRng| match rng.r#gen() {
        true => mutate::bytes(rng, sample.as_bytes()),
        false => mutate::words(rng, &sample, &sample, &words),
    };
    run_round(1500, make, |input| {
        std::fs::write(site.path("readers.txt"), input).unwrap();
        let file = match AccessSearch::In(site.path("")).find() {
            Ok(file) => file.unwrap(),
            Err(error) => {
                assert!(
                    !error.to_string().contains("SECRET"),
                    "an error quotes a key"
                );
                return false;
            }
        };
        // As a reviewer sees it, in an editor that ends a line at either character.
        let text = String::from_utf8_lossy(input).replace('\u{feff}', "");
        let lines = text
            .split(['\n', '\r'])
            .flat_map(|line| line.split('#').next());
        let lines = lines.map(|line| Vec::from_iter(line.split_whitespace()));
        let lines = Vec::from_iter(lines.filter(|line| line.len() >= 4));
        let lines = Vec::from_iter(lines.iter().filter(|line| line[0] != "roles-genesis"));
        assert!(lines.len() == file.members.len(), "a line is hidden");
        let has_roles = lines.iter().any(|line| line.len() > 4);
        for (line, member) in lines.iter().zip(&file.members) {
            let is_same = member.line().eq_ignore_ascii_case(&line[..4].join(" "));
            assert!(is_same, "a key is misread");
            let unstated = if has_roles {
                "role:reader"
            } else {
                "role:admin"
            };
            let role = line.get(4).unwrap_or(&unstated);
            assert!(
                *role == format!("role:{}", member.role),
                "a role is misread"
            );
        }
        true
    });
}

#[test]
fn a_damaged_sealed_state_reads_as_it_was_or_not_at_all() {
    let runtime = runtime();
    let site = runtime.block_on(Site::sealed(&["ada role:admin", "bob role:writer"]));
    let files = runtime.block_on(populate(&site));
    let read = || runtime.block_on(async { contents(&open_afresh(&site).await?).await });
    let original = read().unwrap();
    let make = |rng: &mut FuzzRng| damaged(rng, &files);
    run_round(100, make, |input| {
        let found = with_damage(&site, &files, input, read);
        let found = found.and_then(Result::ok);
        found
            .inspect(|found| assert!(*found == original, "damage is believed"))
            .is_some()
    });
}

/// Nothing signs an unsealed state, so here the damage reaches every parser.
#[test]
fn a_damaged_unsealed_state_that_opens_can_be_written_or_says_why_not() {
    let runtime = runtime();
    // Only a state that was sealed once has policies.
    let site = runtime.block_on(Site::sealed(&["ada"]));
    let files = runtime.block_on(async {
        populate(&site).await;
        site.open_to_protect("ada")
            .await
            .sealer()
            .unseal()
            .await
            .unwrap();
        std::fs::remove_file(site.path("readers.txt")).unwrap();
        files_of(&site.open("ada").await.unwrap(), &site).await
    });
    let read_and_write = async || {
        let state = open_afresh(&site).await?;
        contents(&state).await?;
        let zone = address("zone");
        let transaction = state
            .transactions()
            .begin(writing(std::slice::from_ref(&zone)))
            .await?;
        transaction.record(vec![put(&zone, "new")]).await?;
        transaction.finish(FinishRequest::default()).await?;
        let again = open_afresh(&site)
            .await
            .expect("a write breaks it")
            .snapshot();
        let values = &again.get(&zone).expect("a write is lost").resource.values;
        assert!(values.attributes.get("content") == Some(&"new".into()));
        Ok::<_, Error>(())
    };
    let make = |rng: &mut FuzzRng| damaged(rng, &files);
    run_round(200, make, |input| {
        with_damage(&site, &files, input, || runtime.block_on(read_and_write()))
            .is_some_and(|outcome| outcome.is_ok())
    });
}

fn runtime() -> Runtime {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_all().build().unwrap()
}

/// Gives the state records, outputs, a policy and a log, and returns its files.
async fn populate(site: &Site) -> Files {
    let state = site.open("ada").await.unwrap();
    let addresses = ["zone", "web.\"a b\"[0]"].map(address);
    let transaction = state
        .transactions()
        .begin(writing(&addresses))
        .await
        .unwrap();
    // The second is stored as edits to the first.
    for ending in ["old", "older"] {
        let content = "text ".repeat(500) + ending;
        let changes = addresses.iter().map(|address| put(address, &content));
        transaction.record(changes.collect()).await.unwrap();
    }
    let output = Output {
        value: Value::list([1.into(), "s3cret".into()]),
        sensitive: true,
        declared_type: None,
    };
    let finish = FinishRequest {
        outputs: [("key".into(), Some(output))].into(),
        ..FinishRequest::default()
    };
    transaction.finish(finish).await.unwrap();
    let edits = [policy("guard", "format: 1\n")];
    let edit = state
        .heads()
        .commit(|draft| policies::apply_edits(draft, &edits, transaction.id()));
    edit.await.unwrap();
    files_of(&state, site).await
}

async fn files_of(state: &State, site: &Site) -> Files {
    let objects = state
        .storage()
        .store()
        .list(OBJECTS)
        .await
        .unwrap()
        .into_iter();
    let keys = objects.map(|object| format!("{OBJECTS}/{}", object.name));
    let read = |key: String| {
        (
            key.clone(),
            std::fs::read(site.path("state").join(key)).unwrap(),
        )
    };
    keys.chain([HEAD.into()]).map(read).collect()
}

/// Opens the state as a machine that has never seen it, and so has no trusted head to compare with.
async fn open_afresh(site: &Site) -> Result<State> {
    let opener = site.opener("ada");
    opener.open_copy(&site.path("state"), OpenMode::Write).await
}

type Contents = (Vec<Arc<Record>>, Outputs, Vec<PolicyVersion>, String);

async fn contents(state: &State) -> Result<Contents> {
    let snapshot = state.snapshot();
    Ok((
        snapshot.records().cloned().collect(),
        snapshot.outputs().clone(),
        state.policies().history().await?,
        serde_json::to_string(&state.log().entries().await?)?,
    ))
}

/// A fuzz input: one byte that says which file is replaced, then that file's new content.
fn damaged(rng: &mut FuzzRng, files: &Files) -> Vec<u8> {
    let index = rng.gen_range(0..files.len() + 2) % files.len();
    let bytes = files.values().nth(index).unwrap();
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<serde_json::Value>();
    let mut parts = Vec::new();
    let mut start = 0;
    while let Some(Ok(value)) = values.next() {
        parts.push((start..values.byte_offset(), value));
        start = values.byte_offset() + 1;
    }
    let mut content = bytes.clone();
    // One input in ten is left intact, to show that a refusal is caused by the damage.
    let choice = rng.gen_range(0..10);
    if choice < 3 || parts.is_empty() {
        content = mutate::bytes(rng, bytes);
    } else if choice < 9 {
        let (range, value) = pick(rng, &parts);
        content.splice(
            range.clone(),
            mutate::json(rng, value).to_string().into_bytes(),
        );
    }
    [vec![index as u8], content].concat()
}

fn with_damage<T>(site: &Site, files: &Files, input: &[u8], act: impl Fn() -> T) -> Option<T> {
    let (&index, content) = input.split_first()?;
    let key = files.keys().nth(index.into())?;
    let mut files = files.clone();
    replace(&mut files, key, content.into());
    let directory = site.path("state");
    std::fs::remove_dir_all(&directory).unwrap();
    std::fs::create_dir_all(directory.join(OBJECTS)).unwrap();
    for (key, bytes) in &files {
        std::fs::write(directory.join(key), bytes).unwrap();
    }
    Some(act())
}

/// Stores an object under its new hash and updates every reference to it, as a forger would.
fn replace(files: &mut Files, key: &str, content: Vec<u8>) {
    let id = Digest::of(&content);
    let Some((_, old)) = key.split_once('/').filter(|_| object_key(id) != key) else {
        return drop(files.insert(key.into(), content));
    };
    let name = regex::bytes::Regex::new(old).unwrap();
    files.remove(key);
    while let Some((key, bytes)) = files.iter().find(|(_, bytes)| name.is_match(bytes)) {
        let mended = name.replace_all(bytes, id.to_string().as_bytes()).into();
        replace(files, &key.clone(), mended);
    }
    files.insert(object_key(id), content);
}
