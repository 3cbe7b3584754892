//! The `apiVersion` of a Kubernetes object. The core group is `""`, and is not written.

/// The group and the version.
pub fn split(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

pub fn group_of(api_version: &str) -> &str {
    split(api_version).0
}

pub fn join(group: &str, version: &str) -> String {
    match group {
        "" => version.to_owned(),
        _ => format!("{group}/{version}"),
    }
}
