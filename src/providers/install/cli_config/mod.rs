//! Loads OpenTofu's CLI configuration: `.tofurc`, the files beside it, and the related variables.
//!
//! OpenTofu reports a file that it cannot use and carries on without it, so a download may bypass
//! the mirror that the file requires. Here the error is kept, and stops every download. Commands
//! whose providers are already installed are not affected.

mod credentials;
mod environment;
#[cfg(test)]
mod fuzz;
mod installation;
mod syntax;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use pravo_cue::load::{into_text, read_file};
use url::Url;

use self::credentials::Credentials;
pub use self::environment::Environment;
pub use self::installation::InstallMethod;
use self::installation::ProviderInstallation;
use self::syntax::ConfigNode;
pub use self::syntax::{ConfigError, FileLine};
use super::fetch::authority;
use super::remote::Service;

const MAX_FILE_MIB: u64 = 1;

#[derive(Default)]
pub struct CliConfig {
    /// The error that stopped the files from being read completely.
    pub load_error: Option<ConfigError>,
    pub installation: Option<ProviderInstallation>,
    /// The folders that serve as filesystem mirrors if there is no `provider_installation` block.
    pub implied_mirrors: Vec<PathBuf>,
    /// Folders of OpenTofu's downloads, which pravo reads and never writes.
    pub plugin_caches: Vec<PathBuf>,
    pub credentials: Credentials,
    /// The services of each host that has a `host` block.
    pub services: BTreeMap<String, BTreeMap<Service, Url>>,
    /// `TF_DATA_DIR`, which replaces a root's `.terraform` folder.
    pub data_folder: Option<PathBuf>,
    pub request_retries: Option<u32>,
    pub download_retries: Option<u32>,
    pub timeout_seconds: Option<u32>,
}

impl CliConfig {
    /// `own_mirror` is pravo's own setting, which replaces the `provider_installation` block.
    pub fn load(environment: &Environment<'_>, own_mirror: Option<&Url>) -> CliConfig {
        let count = |name| environment.variable(name)?.parse().ok().filter(|&n| n > 0);
        let cache = environment.variable("TF_PLUGIN_CACHE_DIR");
        let mut config = CliConfig {
            implied_mirrors: environment.implied_mirrors(),
            plugin_caches: cache.map(PathBuf::from).into_iter().collect(),
            credentials: Credentials::from_variables(environment),
            data_folder: environment.variable("TF_DATA_DIR").map(PathBuf::from),
            download_retries: count("TF_PROVIDER_DOWNLOAD_RETRY"),
            ..CliConfig::default()
        };
        config.load_error = config.read_files(environment).err();
        config.request_retries = count("TF_REGISTRY_DISCOVERY_RETRY").or(config.request_retries);
        config.timeout_seconds = count("TF_REGISTRY_CLIENT_TIMEOUT").or(config.timeout_seconds);
        (config.plugin_caches).extend(environment.at_home(".terraform.d/plugin-cache"));
        if let Some(mirror) = own_mirror {
            config.installation = None;
            // A token belongs to a host and its port, but few shells allow a colon in a variable's
            // name. So the mirror also takes the variable without the port.
            config.credentials.extend_to_port(authority(mirror));
        }
        config
    }

    fn read_files(&mut self, environment: &Environment<'_>) -> Result<(), ConfigError> {
        if let Some(file) = environment.named_file() {
            return self.read(&file, environment);
        }
        if let Some(file) = environment.main_file() {
            self.read(&file, environment)?;
        }
        if let Some(folder) = environment.config_folder().filter(|path| path.is_dir()) {
            for file in tfrc_files(&folder).map_err(|cause| unreadable(&folder, cause))? {
                self.read(&file, environment)?;
            }
        }
        Ok(())
    }

    fn read(&mut self, path: &Path, environment: &Environment<'_>) -> Result<(), ConfigError> {
        let bytes = read_file(path, MAX_FILE_MIB).map_err(|cause| unreadable(path, cause))?;
        let text = into_text(bytes).map_err(|cause| unreadable(path, cause))?;
        self.add(&syntax::parse(path.into(), &text)?, environment)
    }

    /// Adds one file's settings. For a host the last file wins, and for the plugin cache the first.
    /// Settings that have nothing to do with downloads are ignored.
    fn add(&mut self, file: &ConfigNode, environment: &Environment<'_>) -> Result<(), ConfigError> {
        let cache = file
            .get("plugin_cache_dir")?
            .map(ConfigNode::text)
            .transpose()?;
        if let Some(cache) = cache.filter(|path| !path.is_empty() && self.plugin_caches.is_empty())
        {
            self.plugin_caches.push(environment.expand(cache).into());
        }
        for (key, node) in file.entries()? {
            match key.to_ascii_lowercase().as_str() {
                "provider_installation" => self.read_installation(node)?,
                "credentials" => {
                    for (label, block) in node.entries()? {
                        (self.credentials).read_block(labelled_host(label, block)?, block)?;
                    }
                }
                "credentials_helper" => {
                    for (name, block) in node.entries()? {
                        self.credentials.read_helper(name, block, environment)?;
                    }
                }
                "host" => {
                    for (label, block) in node.entries()? {
                        self.read_host(labelled_host(label, block)?, block)?;
                    }
                }
                "registry_protocols" => {
                    let count = |name| node.get(name)?.map(ConfigNode::count).transpose();
                    self.request_retries = self.request_retries.or(count("retry_count")?);
                    let timeout = count("request_timeout_seconds")?;
                    self.timeout_seconds = self.timeout_seconds.or(timeout);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_installation(&mut self, node: &ConfigNode) -> Result<(), ConfigError> {
        for block in node.blocks() {
            if let Some(ProviderInstallation { place, .. }) = &self.installation {
                let one = format!("one provider_installation block, but {place} has another");
                return Err(block.place.expected(one));
            }
            self.installation = Some(ProviderInstallation::read(block)?);
        }
        Ok(())
    }

    fn read_host(&mut self, host: String, block: &ConfigNode) -> Result<(), ConfigError> {
        let base = Url::parse(&format!("https://{host}/.well-known/")).ok();
        let mut found = BTreeMap::new();
        for services in block.all("services")? {
            for service in Service::ALL {
                if let Some(link) = services.get(service.id())? {
                    let url = Url::options().base_url(base.as_ref()).parse(link.text()?);
                    found.insert(service, url.map_err(|_| link.place.expected("a URL"))?);
                }
            }
        }
        self.services.insert(host, found);
        Ok(())
    }
}

/// Normalizes a `HOST[:PORT]`: lower case, in ASCII, and without the port 443.
pub fn host_name(text: &str) -> Option<String> {
    let is_plain = (text.chars()).all(|c| c.is_alphanumeric() || "-._:[]".contains(c));
    let url = Url::parse(&format!("https://{text}/")).ok();
    url.filter(|_| is_plain).map(|url| authority(&url).into())
}

fn labelled_host(label: &str, block: &ConfigNode) -> Result<String, ConfigError> {
    let expected = "a block labelled with a host name, like \"registry.example.com\"";
    host_name(label).ok_or_else(|| block.place.expected(expected))
}

/// `*.tfrc` and `*.tfrc.json`, in name order.
fn tfrc_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut files = entries.collect::<io::Result<Vec<_>>>()?;
    files.retain(|path| {
        let name = path.to_string_lossy();
        name.ends_with(".tfrc") || name.ends_with(".tfrc.json")
    });
    files.sort();
    Ok(files)
}

fn unreadable(path: &Path, cause: impl ToString) -> ConfigError {
    ConfigError::Unreadable {
        path: path.into(),
        cause: cause.to_string(),
    }
}
