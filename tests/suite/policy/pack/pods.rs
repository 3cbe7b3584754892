//! Seeded Pods that lie near the limits of the Pod Security Standards.
//!
//! Each starts out meeting the level restricted, and gets a few edits, allowed or not. So one
//! control at a time decides most verdicts.

use rand::prelude::*;
use serde_json::{Value, json};

use super::with;

const APPARMOR: &str = "container.apparmor.security.beta.kubernetes.io";
const CONTAINERS: [&str; 3] = ["containers/0", "containers/1", "initContainers/0"];

/// A place in the spec, and values for it. `CONTAINER` is any container, and `CONTEXT` the
/// security context of one or of the pod.
fn edits() -> Vec<(&'static str, Value)> {
    let flags = json!([true, false, null]);
    let profiles = json!([
        null, {"type": "RuntimeDefault"}, {"type": "Unconfined"},
        {"type": "Localhost", "localhostProfile": "own"},
    ]);
    let handlers = json!([
        {"httpGet": {"port": 80}}, {"httpGet": {"port": 80, "host": ""}},
        {"httpGet": {"port": 80, "host": "other.test"}}, {"exec": {"command": ["true"]}},
        {"tcpSocket": {"port": 80}}, {"tcpSocket": {"port": 80, "host": "127.0.0.1"}},
    ]);
    let each =
        |words: &str, form: fn(&str) -> Value| Value::from_iter(words.split_whitespace().map(form));
    let capabilities = each(
        "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID
         SETPCAP SETUID SYS_CHROOT NET_RAW NET_ADMIN SYS_ADMIN ALL CAP_CHOWN chown",
        |name| json!([name]),
    );
    let sysctls = each(
        "kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.ip_local_reserved_ports
         net.ipv4.ip_unprivileged_port_start net.ipv4.ping_group_range net.ipv4.tcp_fin_timeout
         net.ipv4.tcp_keepalive_intvl net.ipv4.tcp_keepalive_probes net.ipv4.tcp_keepalive_time
         net.ipv4.tcp_rmem net.ipv4.tcp_syncookies net.ipv4.tcp_wmem kernel.msgmax
         net.core.somaxconn net/ipv4/tcp_syncookies net.ipv4.tcp_slow_start_after_idle",
        |name| json!([{"name": name, "value": "1"}]),
    );
    let selinux = each(
        "container_t container_init_t container_kvm_t container_engine_t spc_t",
        |name| json!({"type": name}),
    );
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let volumes = json!([
        {}, {"emptyDir": {}}, {"configMap": {"name": "a"}}, {"secret": {"secretName": "a"}},
        {"csi": {"driver": "a.test"}}, {"downwardAPI": {}}, {"projected": {}},
        {"persistentVolumeClaim": {"claimName": "a"}}, {"image": {"reference": "a:1"}},
        {"ephemeral": {"volumeClaimTemplate": {"spec": claim}}}, {"emptyDir": {}, "nfs": null},
        {"hostPath": {"path": "/"}}, {"nfs": {"server": "a", "path": "/"}},
        {"gitRepo": {"repository": "a"}}, {"gcePersistentDisk": {"pdName": "a"}},
        {"awsElasticBlockStore": {"volumeID": "a"}}, {"flexVolume": {"driver": "a"}},
        {"cephfs": {"monitors": ["a"]}}, {"azureFile": {"secretName": "a", "shareName": "a"}},
    ]);
    let named = |source: &Value| json!([with(source.clone(), "name", "v".into())]);
    let volumes = Value::from_iter(volumes.as_array().unwrap().iter().map(named));
    let port = |host: Value| json!([{"containerPort": 80, "hostPort": host}]);
    vec![
        ("hostNetwork", flags.clone()),
        ("hostPID", flags.clone()),
        ("hostIPC", flags.clone()),
        ("hostUsers", flags.clone()),
        ("os", json!([{"name": "linux"}])),
        ("volumes", volumes.clone()),
        ("volumes", volumes),
        (
            "volumes",
            json!([[{"name": "v", "hostPath": {"path": "/tmp"}}], []]),
        ),
        ("securityContext/sysctls", sysctls),
        ("CONTEXT", json!([null, {}])),
        ("CONTEXT/runAsNonRoot", flags.clone()),
        ("CONTEXT/runAsUser", json!([0, 1000, null])),
        ("CONTEXT/runAsGroup", json!([0])),
        ("CONTEXT/seccompProfile", profiles.clone()),
        ("CONTEXT/appArmorProfile", profiles),
        ("CONTEXT/seLinuxOptions", selinux),
        (
            "CONTEXT/seLinuxOptions",
            json!([{"user": "a"}, {"role": "a"}, {"level": "s0"}, {"type": "", "user": ""}]),
        ),
        (
            "CONTEXT/windowsOptions",
            json!([{"hostProcess": false}, {"runAsUserName": "a"}]),
        ),
        ("CONTAINER/securityContext", json!([{"privileged": true}])),
        ("CONTAINER/securityContext/privileged", json!([false, null])),
        ("CONTAINER/securityContext/allowPrivilegeEscalation", flags),
        (
            "CONTAINER/securityContext/procMount",
            json!(["Default", "Unmasked"]),
        ),
        (
            "CONTAINER/securityContext/capabilities/add",
            capabilities.clone(),
        ),
        ("CONTAINER/securityContext/capabilities/add", capabilities),
        (
            "CONTAINER/securityContext/capabilities/drop",
            json!([null, [], ["all"], ["KILL"], ["KILL", "ALL"]]),
        ),
        (
            "CONTAINER/ports",
            json!([port(Value::Null), port(0.into()), port(80.into())]),
        ),
        ("CONTAINER/livenessProbe", handlers.clone()),
        ("CONTAINER/readinessProbe", handlers.clone()),
        ("CONTAINER/startupProbe", handlers.clone()),
        ("CONTAINER/lifecycle/postStart", handlers.clone()),
        ("CONTAINER/lifecycle/preStop", handlers),
    ]
}

/// Some are not valid.
pub fn pods(seed: u64) -> impl Iterator<Item = Value> {
    let (mut rng, edits) = (StdRng::seed_from_u64(seed), edits());
    (0..).map(move |number| {
        let is_windows = rng.gen_ratio(1, 8);
        let mut spec = restricted(&mut rng, is_windows);
        for _ in 0..rng.gen_range(0..=3) {
            let (place, values) = edits.choose(&mut rng).unwrap();
            let context = ["securityContext", "CONTAINER/securityContext"].choose(&mut rng);
            let place = place.replace("CONTEXT", context.unwrap());
            let place = place.replace("CONTAINER", CONTAINERS.choose(&mut rng).unwrap());
            let value = values.as_array().unwrap().choose(&mut rng).unwrap();
            spec = with(spec, &place, value.clone());
            if value == "Unmasked" {
                spec["hostUsers"] = false.into();
            }
        }
        if is_windows && rng.gen_ratio(1, 4) {
            let on_host = || json!({"hostProcess": true});
            spec = with(spec, "hostNetwork", true.into());
            let owners = match rng.r#gen() {
                true => vec!["securityContext".to_owned()],
                false => Vec::from_iter(CONTAINERS.map(|it| format!("{it}/securityContext"))),
            };
            for owner in owners {
                spec = with(spec, &format!("{owner}/windowsOptions"), on_host());
            }
        }
        let mut metadata = json!({"name": format!("p{number}")});
        if rng.gen_ratio(1, 10) {
            let profile = ["runtime/default", "localhost/own", "unconfined", ""].choose(&mut rng);
            metadata["annotations"] = json!({format!("{APPARMOR}/app"): profile});
        } else if rng.gen_ratio(1, 30) {
            metadata["annotations"] =
                json!({"seccomp.security.alpha.kubernetes.io/pod": "unconfined"});
        }
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    })
}

fn restricted(rng: &mut StdRng, is_windows: bool) -> Value {
    let container = |name: &str| json!({"name": name, "image": "reg.test/web:1"});
    // An init container that restarts may have probes and hooks.
    let sidecar = with(container("init"), "restartPolicy", "Always".into());
    let mut spec =
        json!({"containers": [container("app"), container("proxy")], "initContainers": [sidecar]});
    let mut shared = vec![("runAsNonRoot", json!(true))];
    let mut own = Vec::new();
    if is_windows {
        spec["os"] = json!({"name": "windows"});
    } else {
        shared.push(("seccompProfile", json!({"type": "RuntimeDefault"})));
        own.push(("allowPrivilegeEscalation", json!(false)));
        own.push(("capabilities", json!({"drop": ["ALL"]})));
    }
    for (key, value) in shared {
        let (on_pod, on_each) = *[(true, false), (false, true), (true, true)]
            .choose(rng)
            .unwrap();
        if on_pod {
            spec["securityContext"][key] = value.clone();
        }
        own.extend(on_each.then_some((key, value)));
    }
    for (key, value) in own {
        for container in CONTAINERS {
            spec = with(
                spec,
                &format!("{container}/securityContext/{key}"),
                value.clone(),
            );
        }
    }
    spec
}
