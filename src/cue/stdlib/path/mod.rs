//! `path`. The last argument names the system whose rules apply, whatever system this is.

mod glob;
pub(super) mod system;

use self::system::Os;
use super::Constants;
use super::function::functions;

pub const CONSTANTS: Constants = &[
    ("Unix", || "unix".into()),
    ("Windows", || "windows".into()),
    ("Plan9", || "plan9".into()),
];

functions! {
    Base(path: &str, os: Option<Os>) -> String = unix(os).base(path);
    Dir(path: &str, os: Option<Os>) -> String = unix(os).dir(path);
    Ext(path: &str, os: Option<Os>) -> &str = unix(os).extension(path);
    Split(path: &str, os: Option<Os>) -> Vec<&str> = <[_; 2]>::from(unix(os).split(path)).into();
    VolumeName(path: &str, os: Option<Os>) -> &str = os.unwrap_or(Os::Windows).volume(path).0;
    IsAbs(path: &str, os: Option<Os>) -> bool = unix(os).is_absolute(path);

    Clean(path: &str, os: Option<Os>) -> String = unix(os).clean(path);
    Join(parts: Vec<&str>, os: Option<Os>) -> String = unix(os).join(&parts)?;
    Resolve(dir: &str, path: &str, os: Option<Os>) -> String = unix(os).resolve(dir, path)?;
    Rel(base: &str, target: &str, os: Option<Os>) -> String = unix(os).relative(base, target)?;
    Match(pattern: &str, name: &str, os: Option<Os>) -> bool =
        glob::matches(pattern, name, unix(os))?;

    ToSlash(path: &str, os: Os) -> String = path.replace(os.separator(), "/");
    FromSlash(path: &str, os: Os) -> String = path.replace('/', os.separator());
    SplitList(list: &str, os: Os) -> Vec<String> = os.split_list(list)?;
}

/// `path.Match`, by the rules of Unix.
pub fn matches_glob(pattern: &str, name: &str) -> Result<bool, super::CallError> {
    glob::matches(pattern, name, Os::Unix)
}

fn unix(os: Option<Os>) -> Os {
    os.unwrap_or(Os::Unix)
}
