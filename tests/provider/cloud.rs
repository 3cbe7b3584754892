//! The real world, as a folder `cloud` in the root that tests can inspect and change.

use std::fs;
use std::io::Write;

use serde_json::Value;

const FOLDER: &str = "cloud";

pub fn get(id: &str) -> Option<Value> {
    let stored = fs::read(format!("{FOLDER}/{id}.json")).ok()?;
    Some(serde_json::from_slice(&stored).unwrap())
}

/// Calls run concurrently, so no reader may meet half of a file.
pub fn put(id: &str, object: &Value) {
    let draft = format!("{FOLDER}/{id}.draft");
    fs::write(&draft, format!("{object:#}\n")).unwrap();
    fs::rename(draft, format!("{FOLDER}/{id}.json")).unwrap();
}

/// Held from the choice of an id until its object is written, so that no two objects get one id.
pub fn lock() -> fs::File {
    let folder = fs::File::open(FOLDER).unwrap();
    folder.lock().unwrap();
    folder
}

pub fn remove(id: &str) {
    fs::remove_file(format!("{FOLDER}/{id}.json")).ok();
}

/// The name itself, or if an object has that id, the name with a number. Which it is can be a
/// race, so a test that needs the same ids in two clouds names a generation.
pub fn free_id(name: &str) -> String {
    if let Some(generation) = setting("generation") {
        let word = name.split(' ').next().unwrap_or_default();
        return format!("{word}-{generation}");
    }
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    let mut ids = [name.to_owned()].into_iter().chain(numbered);
    ids.find(|id| get(id).is_none()).unwrap()
}

/// How the provider should misbehave over the object of this name; empty if it should not.
pub fn fault(name: &str) -> String {
    setting(&format!("{name}.fault")).unwrap_or_default()
}

/// What the test has written to this file, if it exists.
pub fn setting(file: &str) -> Option<String> {
    let text = fs::read_to_string(format!("{FOLDER}/{file}")).ok()?;
    Some(text.trim().to_owned())
}

pub fn log(line: String) {
    append("calls.log", line);
}

pub fn append(file: &str, line: String) {
    fs::create_dir_all(FOLDER).unwrap();
    let file = fs::File::options()
        .create(true)
        .append(true)
        .open(format!("{FOLDER}/{file}"));
    file.unwrap().write_all((line + "\n").as_bytes()).unwrap();
}
