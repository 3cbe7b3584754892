//! A real kube-apiserver and its etcd, on loopback. No controllers run, so nothing makes a Pod.

use std::net::TcpListener;
use std::path::PathBuf;

use rcgen::{CertifiedKey, KeyPair};

use super::{Process, Ran, Scratch, eventually, program};

pub struct Cluster {
    // Fields are dropped in order, and the server must end before its store.
    _server: Process,
    _store: Process,
    kubectl: PathBuf,
    pub url: String,
    files: Scratch,
}

impl Cluster {
    /// An administrator's bearer token.
    pub const TOKEN: &str = "token";

    /// Returns once the default namespace exists. Use it in `need!`.
    pub fn start() -> Option<Cluster> {
        Cluster::serving(&rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap())
    }

    /// Like `start`, but serves with this certificate, which is also the CA for client
    /// certificates.
    pub fn serving(own: &CertifiedKey<KeyPair>) -> Option<Cluster> {
        let (etcd, server) = (program("etcd")?, program("kube-apiserver")?);
        let (kubectl, files) = (program("kubectl")?, Scratch::new());
        files.write("tls.crt", own.cert.pem());
        files.write("tls.key", own.signing_key.serialize_pem());
        let tokens = format!("{},admin,1,system:masters\n", Cluster::TOKEN);
        files.write("tokens.csv", tokens);
        let sockets = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [client, peer, port] = sockets.map(|socket| socket.local_addr().unwrap().port());
        let [client, peer] = [client, peer].map(|port| format!("http://127.0.0.1:{port}"));
        let url = format!("https://127.0.0.1:{port}");
        let start = |program, log: &str, arguments: String| {
            let mut command = files.program(program);
            Process::start(command.args(arguments.split_whitespace()), files.path(log))
        };
        let store_flags = format!(
            "--data-dir=etcd --listen-client-urls={client} --advertise-client-urls={client}
             --listen-peer-urls={peer} --initial-advertise-peer-urls={peer}
             --initial-cluster=default={peer}"
        );
        let server_flags = format!(
            "--etcd-servers={client} --bind-address=127.0.0.1 --secure-port={port}
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
             --token-auth-file=tokens.csv --tls-cert-file=tls.crt --tls-private-key-file=tls.key
             --service-account-issuer={url} --service-account-key-file=tls.crt
             --service-account-signing-key-file=tls.key --authorization-mode=RBAC
             --allow-privileged --client-ca-file=tls.crt"
        );
        let cluster = Cluster {
            _store: start(etcd, "etcd.log", store_flags),
            _server: start(server, "server.log", server_flags),
            kubectl,
            url,
            files,
        };
        cluster.until("get namespace default", "Active");
        Some(cluster)
    }

    /// Points the Kubernetes and Helm providers at this cluster, in every later command of `root`.
    pub fn admit(&self, root: &mut Scratch) {
        root.set("KUBE_HOST", &self.url);
        root.set("KUBE_TOKEN", Cluster::TOKEN);
        root.set("KUBE_CLUSTER_CA_CERT_DATA", self.certificate());
    }

    /// The server's certificate, as PEM.
    pub fn certificate(&self) -> String {
        self.files.read("tls.crt")
    }

    /// Runs kubectl against this cluster. The arguments are split at white space.
    pub fn kubectl(&self, arguments: &str) -> Ran {
        let mut command = self.files.program(&self.kubectl);
        command.args(["--server", &self.url, "--token", Cluster::TOKEN]);
        command.arg("--certificate-authority=tls.crt");
        Ran::of(command.args(arguments.split_whitespace()))
    }

    /// Runs a command of kubectl, such as `create`, on a manifest.
    pub fn submit(&self, command: &str, manifest: impl AsRef<[u8]>) -> Ran {
        self.files.write("manifest", manifest);
        self.kubectl(&format!("{command} -f manifest"))
    }

    /// Repeats a command of kubectl until its output contains `text`.
    #[track_caller]
    pub fn until(&self, arguments: &str, text: &str) {
        eventually(|| match self.kubectl(arguments) {
            ran if ran.stdout.contains(text) || ran.stderr.contains(text) => Ok(()),
            ran => Err(ran.stderr + &self.files.read("server.log")),
        });
    }
}
