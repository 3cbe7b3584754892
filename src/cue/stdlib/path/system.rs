//! Each system's rules for paths. They are purely lexical.

use crate::stdlib::function::{CallResult, Param, failure};
use crate::stdlib::size::{check_bytes, collect_bounded};
use crate::{Data, Kind};

const LIKE_UNIX: [&str; 16] = [
    "unix",
    "aix",
    "android",
    "darwin",
    "dragonfly",
    "freebsd",
    "hurd",
    "illumos",
    "ios",
    "js",
    "linux",
    "nacl",
    "netbsd",
    "openbsd",
    "solaris",
    "zos",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Os {
    Unix,
    Windows,
    Plan9,
}

impl Param<'_> for Os {
    const KIND: Kind = Kind::STRING;

    fn convert(data: &Data) -> CallResult<Os> {
        match <&str>::convert(data)? {
            "windows" => Ok(Os::Windows),
            "plan9" => Ok(Os::Plan9),
            name if LIKE_UNIX.contains(&name) => Ok(Os::Unix),
            name => Err(failure(format!("unknown operating system {name:?}"))),
        }
    }
}

/// A path with `.` and every `..` that can be resolved taken out.
struct Cleaned<'a> {
    volume: &'a str,
    rooted: bool,
    names: Vec<&'a str>,
}

impl Os {
    pub fn separator(self) -> &'static str {
        if self == Os::Windows { "\\" } else { "/" }
    }

    fn separators(self) -> &'static [char] {
        if self == Os::Windows {
            &['\\', '/']
        } else {
            &['/']
        }
    }

    /// Splits off a leading `C:` or `\\host\share`.
    pub fn volume(self, path: &str) -> (&str, &str) {
        let length = match path.as_bytes() {
            _ if self != Os::Windows => 0,
            [letter, b':', ..] if letter.is_ascii_alphabetic() => 2,
            _ => self.share_length(path).unwrap_or(0),
        };
        path.split_at(length)
    }

    fn share_length(self, path: &str) -> Option<usize> {
        let is_name = |name: &str| !name.is_empty() && !name.starts_with('.');
        match path.split(self.separators()).take(4).collect::<Vec<_>>()[..] {
            ["", "", host, share] if is_name(host) && is_name(share) => {
                Some(3 + host.len() + share.len())
            }
            _ => None,
        }
    }

    fn is_share(self, path: &str) -> bool {
        self.volume(path).0.len() > 2
    }

    pub fn is_absolute(self, path: &str) -> bool {
        let (volume, rest) = self.volume(path);
        match self {
            Os::Unix => path.starts_with('/'),
            Os::Plan9 => path.starts_with(['/', '#']),
            Os::Windows => {
                is_device(path) || (!volume.is_empty() && rest.starts_with(self.separators()))
            }
        }
    }

    /// The directory with its last separator, and the name after it.
    pub fn split(self, path: &str) -> (&str, &str) {
        let (volume, rest) = self.volume(path);
        path.split_at(volume.len() + rest.rfind(self.separators()).map_or(0, |at| at + 1))
    }

    pub fn extension(self, path: &str) -> &str {
        let name = path.rsplit(self.separators()).next().unwrap_or(path);
        name.rfind('.').map_or("", |dot| &name[dot..])
    }

    pub fn base(self, path: &str) -> String {
        match self.split(path.trim_end_matches(self.separators())).1 {
            _ if path.is_empty() => ".".into(),
            "" => self.separator().into(),
            name => name.into(),
        }
    }

    pub fn dir(self, path: &str) -> String {
        let (volume, rest) = self.volume(self.split(path).0);
        match self.clean(rest).as_str() {
            "." if volume.len() > 2 => volume.into(),
            dir => format!("{volume}{dir}"),
        }
    }

    fn cleaned(self, path: &str) -> Cleaned<'_> {
        let (volume, rest) = self.volume(path);
        let rooted = rest.starts_with(self.separators());
        let mut names = Vec::new();
        for name in rest.split(self.separators()) {
            match name {
                "" | "." => {}
                ".." if rooted || names.last().is_some_and(|&last| last != "..") => _ = names.pop(),
                _ => names.push(name),
            }
        }
        Cleaned {
            volume,
            rooted,
            names,
        }
    }

    pub fn clean(self, path: &str) -> String {
        let Cleaned {
            volume,
            rooted,
            names,
        } = self.cleaned(path);
        let start = match rooted {
            true => self.separator(),
            false if names.is_empty() && volume.len() <= 2 => ".",
            false => "",
        };
        volume.replace('/', self.separator()) + start + &names.join(self.separator())
    }

    pub fn join(self, parts: &[&str]) -> CallResult<String> {
        check_bytes(parts.iter().map(|part| part.len()).sum())?;
        let parts: Vec<&str> = parts
            .iter()
            .copied()
            .filter(|part| !part.is_empty())
            .collect();
        let Some((&first, rest)) = parts.split_first() else {
            return Ok(String::new());
        };
        // `C:` and `a` give `C:a`, which is relative to the drive's current directory.
        let is_drive = self == Os::Windows && matches!(first.as_bytes(), [_, b':']);
        let glue = if is_drive || rest.is_empty() {
            ""
        } else {
            self.separator()
        };
        let joined = self.clean(&[first, glue, &rest.join(self.separator())].concat());
        // If the first part is not a network share, joining must not produce one.
        if self.is_share(&joined) && !self.is_share(&self.clean(first)) {
            return Ok(joined[1..].to_owned());
        }
        Ok(joined)
    }

    pub fn resolve(self, dir: &str, path: &str) -> CallResult<String> {
        if self.is_absolute(path) {
            return Ok(self.clean(path));
        }
        self.join(&[&self.clean(dir), path])
    }

    pub fn relative(self, base: &str, target: &str) -> CallResult<String> {
        let same = |a: &str, b: &str| {
            a == b || (self == Os::Windows && a.to_lowercase() == b.to_lowercase())
        };
        let (from, to) = (self.cleaned(base), self.cleaned(target));
        let shared = from
            .names
            .iter()
            .zip(&to.names)
            .take_while(|(a, b)| same(a, b))
            .count();
        let (up, down) = (&from.names[shared..], &to.names[shared..]);
        if from.rooted != to.rooted || !same(from.volume, to.volume) || up.first() == Some(&"..") {
            return Err(failure(format!("cannot make {target} relative to {base}")));
        }
        let steps = [&vec![".."; up.len()], down].concat();
        Ok(if steps.is_empty() {
            ".".into()
        } else {
            steps.join(self.separator())
        })
    }

    /// Splits a list such as `PATH`. On Windows, quotes protect a `;`.
    pub fn split_list(self, list: &str) -> CallResult<Vec<String>> {
        let mut quoted = false;
        let is_break = |c| {
            quoted ^= c == '"';
            match self {
                Os::Unix => c == ':',
                Os::Plan9 => c == '\0',
                Os::Windows => c == ';' && !quoted,
            }
        };
        let entries = list.split(is_break).filter(|_| !list.is_empty());
        collect_bounded(entries.map(|entry| entry.replace(|c| self == Os::Windows && c == '"', "")))
    }
}

fn is_device(path: &str) -> bool {
    matches!(
        path.to_ascii_uppercase().as_bytes(),
        b"CON"
            | b"PRN"
            | b"AUX"
            | b"NUL"
            | [b'C', b'O', b'M', b'1'..=b'9']
            | [b'L', b'P', b'T', b'1'..=b'9']
    )
}
