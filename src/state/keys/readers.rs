//! Finds, reads and edits the access files, `readers.txt` and `recovery.txt`. They are reviewed
//! with the code, and they, not the store, say whose signature counts.
//!
//! An error never quotes a line: someone may have pasted a secret key there.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::{KeyFileFault, Member, Recovery, Role, text};
use crate::state::error::RequestError;
use crate::state::{Digest, Error, Result};

const READERS: &str = "readers.txt";
const RECOVERY: &str = "recovery.txt";
const GENESIS: &str = "roles-genesis";
const DEFAULT_FOLDER: &str = ".pravo/access";
pub(super) const MAX_READERS: usize = 200;

/// Where to look for the access files.
#[derive(Clone)]
pub enum AccessSearch {
    /// Only in this folder.
    In(PathBuf),
    /// In this root, then in its parents up to the top of its repository.
    From(PathBuf),
}

#[derive(Clone, Debug)]
pub struct ReadersFile {
    pub path: PathBuf,
    /// The listed members, with the roles that the file asks for. A higher role takes effect only
    /// once an admin has signed it into the state.
    pub members: Vec<Member>,
    /// Whether any line gives a role.
    has_roles: bool,
    /// The `roles-genesis` lines. Each is the digest of a role chain's first link, and there is at
    /// most one for each state that shares the file.
    pub pins: Vec<Digest>,
    pub recovery: Option<Recovery>,
}

impl AccessSearch {
    pub fn find(&self) -> Result<Option<ReadersFile>> {
        let folders = self.folders();
        let holds_file = |folder: &&PathBuf| folder.join(READERS).symlink_metadata().is_ok();
        let found = folders.iter().find(holds_file);
        found.map(|folder| ReadersFile::read(folder)).transpose()
    }

    /// The first path at which the readers file is looked for.
    pub fn expected(&self) -> PathBuf {
        self.folders().swap_remove(0).join(READERS)
    }

    /// Writes a readers file that lists only `member`, and returns it. Returns `None` if that very
    /// list is there already, and refuses to replace any other.
    pub fn list_only(&self, member: &Member) -> Result<Option<ReadersFile>> {
        match self.find()? {
            None => {
                let path = self.expected();
                fs_err::create_dir_all(path.with_file_name(""))?;
                write_public(&path, &format!("{}\n", member.line()))?;
                self.find()
            }
            Some(file) if matches!(&file.members[..], [only] if only.is_same_identity(member)) => {
                Ok(None)
            }
            Some(ReadersFile { path: file, .. }) => {
                let name = member.name.clone();
                Err(RequestError::OtherReaders { file, name }.into())
            }
        }
    }

    fn folders(&self) -> Vec<PathBuf> {
        let root = match self {
            AccessSearch::In(folder) => return vec![folder.clone()],
            AccessSearch::From(root) => root,
        };
        let whole = root.canonicalize().unwrap_or_default();
        let top = (whole.ancestors()).position(|folder| folder.join(".git").exists());
        let start = root.strip_prefix(".").unwrap_or(root).to_owned();
        std::iter::successors(Some(start), |folder| Some(folder.join("..")))
            .take(top.unwrap_or(0) + 1)
            .map(|folder| folder.join(DEFAULT_FOLDER))
            .collect()
    }
}

impl ReadersFile {
    fn read(folder: &Path) -> Result<ReadersFile> {
        let path = folder.join(READERS);
        let text = read_confined(&path)?.unwrap_or_default();
        let mut file = ReadersFile {
            path,
            members: Vec::new(),
            has_roles: false,
            pins: Vec::new(),
            recovery: read_recovery(&folder.join(RECOVERY))?,
        };
        for (line, fields) in lines_of(&text) {
            (file.add(&fields)).map_err(|fault| bad(&file.path, Some(line), fault))?;
        }
        if file.members.is_empty() {
            return Err(bad(&file.path, None, KeyFileFault::NoReaders));
        }
        if !file.has_roles {
            (file.members.iter_mut()).for_each(|member| member.role = Role::Admin);
        }
        Ok(file)
    }

    fn add(&mut self, fields: &[&str]) -> Result<(), KeyFileFault> {
        if let [GENESIS, rest @ ..] = fields {
            let digest = rest.concat().parse();
            self.pins.push(digest.map_err(|_| KeyFileFault::BadPin)?);
            return Ok(());
        }
        let (keys, rest) = fields.split_at(fields.len().min(4));
        let mut member = Member::from_fields(keys)?;
        member.role = match rest {
            [] | ["role:reader"] => Role::Reader,
            ["role:writer"] => Role::Writer,
            ["role:admin"] => Role::Admin,
            _ => return Err(KeyFileFault::BadRole),
        };
        self.has_roles |= !rest.is_empty();
        for earlier in &self.members {
            if earlier.name.eq_ignore_ascii_case(&member.name) {
                return Err(KeyFileFault::RepeatedName);
            }
            if earlier.signing == member.signing || earlier.reader == member.reader {
                return Err(KeyFileFault::RepeatedKey);
            }
        }
        if self.members.len() == MAX_READERS {
            return Err(KeyFileFault::TooManyReaders);
        }
        self.members.push(member);
        Ok(())
    }

    pub fn recovery_path(&self) -> PathBuf {
        self.path.with_file_name(RECOVERY)
    }

    pub(in crate::state) fn pin_line(genesis: Digest) -> String {
        format!("{GENESIS} {genesis}")
    }

    /// Adds a `roles-genesis` line for `genesis`, and removes the one for `replaced`.
    pub(in crate::state) fn pin(&self, genesis: Digest, replaced: Option<Digest>) -> Result<()> {
        let old = read_confined(&self.path)?.unwrap_or_default();
        let ending = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let is_replaced = |line: &str| match &fields_of(line)[..] {
            [GENESIS, digest @ ..] => {
                replaced.is_some_and(|it| digest.concat().parse().ok() == Some(it))
            }
            _ => false,
        };
        let kept = old.lines().filter(|line| !is_replaced(line));
        let pin = ReadersFile::pin_line(genesis);
        let text: String = (kept.chain([pin.as_str()]))
            .flat_map(|line| [line, ending])
            .collect();
        write_public(&self.path, &text)
    }

    pub(in crate::state) fn write_recovery(&self, recovery: Option<&Recovery>) -> Result<()> {
        let path = self.recovery_path();
        match recovery {
            Some(Recovery { key, split }) => write_public(&path, &format!("{key} {split}\n")),
            None if path.exists() => Ok(fs_err::remove_file(path)?),
            None => Ok(()),
        }
    }

    pub fn remove(&self) -> Result<()> {
        self.write_recovery(None)?;
        Ok(fs_err::remove_file(&self.path)?)
    }
}

fn read_recovery(path: &Path) -> Result<Option<Recovery>> {
    let text = read_confined(path)?.unwrap_or_default();
    let mut recovery = None;
    for (line, fields) in lines_of(&text) {
        let bad = |fault| bad(path, Some(line), fault);
        let ([key, split], None) = (fields.as_slice(), &recovery) else {
            return Err(bad(KeyFileFault::BadRecoveryLine));
        };
        recovery = Some(Recovery {
            key: key.parse().map_err(bad)?,
            split: split.parse().map_err(bad)?,
        });
    }
    Ok(recovery)
}

/// The fields of each line that has any, with its number.
fn lines_of(text: &str) -> impl Iterator<Item = (usize, Vec<&str>)> {
    (1..)
        .zip(text.lines().map(fields_of))
        .filter(|(_, fields)| !fields.is_empty())
}

fn fields_of(line: &str) -> Vec<&str> {
    let content = line.split('#').next().unwrap_or_default();
    content.split_whitespace().collect()
}

/// Reads a file, refusing a symbolic link that leads out of its directory. `None` if it is absent.
fn read_confined(path: &Path) -> Result<Option<String>> {
    if (path.symlink_metadata()).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        return Ok(None);
    }
    let unreadable = |error: std::io::Error| bad(path, None, error.into());
    let real = path.canonicalize().map_err(unreadable)?;
    let folder = Path::new(".").join(path).with_file_name("").canonicalize();
    if !real.starts_with(folder.map_err(unreadable)?) {
        return Err(bad(path, None, KeyFileFault::LinkLeavesFolder));
    }
    if !real.is_file() {
        return Err(bad(path, None, KeyFileFault::NotAFile));
    }
    Ok(Some(text::read(&real).map_err(unreadable)?.to_string()))
}

/// Writes in place, which keeps the file's mode and any link to it.
fn write_public(path: &Path, text: &str) -> Result<()> {
    let mut file = fs_err::File::create(path)?;
    file.write_all(text.as_bytes())?;
    Ok(file.sync_all()?)
}

fn bad(path: &Path, line: Option<usize>, fault: KeyFileFault) -> Error {
    Error::BadAccessFile {
        path: path.into(),
        line,
        fault,
    }
}
