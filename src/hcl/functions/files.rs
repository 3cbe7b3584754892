//! Functions of paths, files and templates. A relative path starts from the root's directory.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use pravo_cue::stdlib::MAX_BYTES;
use pravo_cue::stdlib::go::{self, Os};
use walkdir::WalkDir;

use super::Function;
use super::call::*;
use super::encoding::base64;
use super::strings::string_function;
use super::tfvars::is_identifier;
use crate::hcl::value::{Error, Type, Value};

const OS: Os = if cfg!(windows) { Os::Windows } else { Os::Unix };
/// The most patterns that the braces of one `fileset` pattern may expand to.
const MAX_ALTERNATIVES: usize = 4096;

pub const FUNCTIONS: &[Function] = &[
    string_function("abspath", &[STRING], |call| {
        text(absolute(call, call.text(0))?.replace(OS.separator(), "/"))
    }),
    string_function("basename", &[STRING], |call| text(OS.base(call.text(0)))),
    string_function("dirname", &[STRING], |call| text(OS.dir(call.text(0)))),
    string_function("pathexpand", &[STRING], |call| text(with_home(call)?)),
    string_function("file", &[STRING], |call| text(read_text(call)?)),
    string_function("filebase64", &[STRING], |call| text(base64(&read(call)?))),
    function("fileexists", &[STRING], exists).returning(boolean),
    function("fileset", &[STRING, STRING], file_set).returning(|| Type::Set(Type::String.into())),
    function("templatefile", &[STRING, ANY], |call| {
        let template = Value::string(read_text(call)?);
        render(call, call.text(0), template.as_str().unwrap_or_default())
    })
    .nullable(),
    function(
        "templatestring",
        &[STRING, ANY.with_marked_parts()],
        |call| render(call, "the template", call.text(0)),
    )
    .nullable(),
];

pub fn io_error(error: io::Error) -> Error {
    Error::Invalid(error.to_string())
}

/// Makes a path absolute, lexically: `..` removes the name before it, even if that is a link.
fn absolute(call: &Call, path: &str) -> CallResult<String> {
    let path = std::path::absolute(call.context.directory().join(".").join(path));
    Ok(OS.clean(&path.map_err(io_error)?.to_string_lossy()))
}

fn with_home(call: &Call) -> CallResult<String> {
    let Some(rest) = call.text(0).strip_prefix('~') else {
        return Ok(call.text(0).to_owned());
    };
    if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
        return Err(call.invalid_argument(0, "another user's home directory cannot be expanded"));
    }
    let home =
        std::env::home_dir().ok_or_else(|| Error::invalid("the home directory is not known"))?;
    Ok(OS.join(&[&home.to_string_lossy(), rest])?)
}

/// The file that the first argument names.
pub fn open(call: &Call) -> CallResult<fs_err::File> {
    fs_err::File::open(absolute(call, &with_home(call)?)?).map_err(io_error)
}

fn read(call: &Call) -> CallResult<Vec<u8>> {
    let (mut file, mut bytes) = (open(call)?.take(MAX_BYTES as u64 + 1), Vec::new());
    file.read_to_end(&mut bytes).map_err(io_error)?;
    check_bytes(bytes.len()).map(|()| bytes)
}

fn read_text(call: &Call) -> CallResult<String> {
    let path = call.text(0);
    String::from_utf8(read(call)?)
        .map_err(|_| Error::Invalid(format!("{path} is not UTF-8; filebase64 reads any file")))
}

fn exists(call: &mut Call) -> CallResult {
    match fs_err::metadata(absolute(call, &with_home(call)?)?) {
        Ok(found) if found.is_file() => Ok(Value::bool(true)),
        Ok(_) => Err(Error::Invalid(format!(
            "{} is not a regular file",
            call.text(0)
        ))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Value::bool(false)),
        Err(error) => Err(io_error(error)),
    }
}

fn render(call: &mut Call, name: &str, template: &str) -> CallResult {
    let variables =
        (call.value(1).entries()).ok_or_else(|| call.wrong_type(1, "a map or an object"))?;
    if let Some(key) = variables.keys().find(|key| !is_identifier(key)) {
        return Err(call.invalid_argument(1, format!("{key:?} cannot be the name of a variable")));
    }
    call.context.render(name, template, variables)
}

fn file_set(call: &mut Call) -> CallResult {
    let base = absolute(call, call.text(0))?;
    let mut found = BTreeSet::new();
    for pattern in expand_braces(call.text(1)).map_err(|error| in_argument(error, 1))? {
        let pattern = Os::Unix.clean(&format!("./{pattern}")).replace("[!", "[^");
        let mut paths = BTreeSet::from([PathBuf::from(&base)]);
        for segment in pattern.split('/') {
            let mut next = BTreeSet::new();
            for path in &paths {
                next.extend(matches(path, segment).map_err(|error| in_argument(error, 1))?);
                check_elements(next.len())?;
            }
            paths = next;
        }
        for path in paths.iter().filter(|path| path.is_file()) {
            let relative = OS.relative(&base, &path.to_string_lossy())?;
            found.insert(relative.replace(OS.separator(), "/"));
        }
    }
    Ok(Value::set(Type::String, found.iter().map(Value::string)))
}

/// The paths in `directory` that one segment of a pattern matches. Unreadable entries are skipped.
fn matches(directory: &Path, segment: &str) -> CallResult<Vec<PathBuf>> {
    if segment == ".." {
        return Ok(vec![directory.parent().unwrap_or(directory).into()]);
    }
    if !directory.is_dir() {
        return Ok(Vec::new());
    }
    if !segment.contains(['*', '?', '[', '\\']) {
        return Ok(vec![directory.join(segment)]);
    }
    // Within a name, several stars in a row match the same as one.
    let mut pattern = segment.to_owned();
    while pattern.contains("**") {
        pattern = pattern.replace("**", "*");
    }
    let walk = WalkDir::new(directory).follow_links(true);
    let walk = if segment == "**" {
        walk
    } else {
        walk.min_depth(1).max_depth(1)
    };
    let mut found = Vec::new();
    for entry in walk.into_iter().flatten() {
        if go::matches_glob(&pattern, &entry.file_name().to_string_lossy())? {
            found.push(entry.into_path());
            check_elements(found.len())?;
        }
    }
    Ok(found)
}

/// The patterns that `{a,b}` stands for.
fn expand_braces(pattern: &str) -> CallResult<Vec<String>> {
    let (mut done, mut pending, mut expansions) = (Vec::new(), vec![pattern.to_owned()], 0);
    while let Some(pattern) = pending.pop() {
        let cuts = first_braces(&pattern)?;
        let (Some(open), Some(close)) = (cuts.first(), cuts.last()) else {
            done.push(pattern);
            continue;
        };
        expansions += cuts.len() - 1;
        if expansions > MAX_ALTERNATIVES {
            return Err(Error::Limit(format!(
                "it stands for more than {MAX_ALTERNATIVES} patterns"
            )));
        }
        let (before, after) = (&pattern[..*open], &pattern[close + 1..]);
        pending.extend(
            cuts.windows(2)
                .map(|cut| [before, &pattern[cut[0] + 1..cut[1]], after].concat()),
        );
    }
    Ok(done)
}

/// The offsets of the first opening brace, the commas that belong to it, and its closing brace.
fn first_braces(pattern: &str) -> CallResult<Vec<usize>> {
    let (mut cuts, mut depth, mut bytes) = (Vec::new(), 0, pattern.bytes().enumerate());
    while let Some((at, byte)) = bytes.next() {
        depth += usize::from(byte == b'{');
        match byte {
            b'\\' => drop(bytes.next()),
            b'{' | b',' if depth == 1 => cuts.push(at),
            b'}' if depth == 1 => return Ok([cuts, vec![at]].concat()),
            b'}' if depth > 1 => depth -= 1,
            _ => {}
        }
    }
    match depth {
        0 => Ok(cuts),
        _ => Err(Error::invalid("a brace is not closed")),
    }
}
