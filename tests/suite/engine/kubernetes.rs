//! The providers of Kubernetes and Helm, against a real API server.

use std::ops::Deref;

use serde_json::{Value, json};

use super::{apply, recorded};
use crate::support::{Cluster, Ran, Scratch, need, program, provider};

const WIDGETS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer}
              colours: {type: array, items: {type: string}}
              port: {x-kubernetes-int-or-string: true}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
";

/// Three objects at the revision `_n`.
const MANIFESTS: &str = r#"
manifests: settings: {
	apiVersion: "v1"
	kind:       "ConfigMap"
	metadata: {name: "settings", namespace: "default", labels: app: "web"}
	data: level: "\(_n)"
}
manifests: web: {
	apiVersion: "apps/v1"
	kind:       "Deployment"
	metadata: {name: "web", namespace: "default"}
	spec: {
		replicas: _n
		selector: matchLabels: app: "web"
		template: metadata: labels: app: "web"
		template: spec: containers: [
			{name: "web", image: "web:\(_n)", ports: [{containerPort: 80}], env: [{name: "A", value: "a"}]},
			{name: "proxy", image: "proxy", args: ["--quiet"]},
		]
	}
}
manifests: widget: {
	apiVersion: "example.com/v1"
	kind:       "Widget"
	metadata: {name: "widget", namespace: "default"}
	spec: {size: _n, colours: ["red", "teal"], port: 80, free: {depth: _n, mixed: [1, "two"]}}
}"#;

const RESOURCES: &str = r#"
settings: #Manifest & {manifest: manifests.settings}
web:      #Manifest & {manifest: manifests.web}
widget:   #Manifest & {manifest: manifests.widget}"#;

const OBJECTS: &str = "configmap/settings deployment/web widget/widget";

/// A root beside a cluster that knows the kind Widget.
struct Estate {
    root: Scratch,
    cluster: Cluster,
}

impl Estate {
    fn new() -> Option<Estate> {
        let mut root = Scratch::with_providers(&["kubernetes", "random"])?;
        let cluster = Cluster::start()?;
        cluster.admit(&mut root);
        cluster.submit("create", WIDGETS).succeeds();
        cluster.until("get widgets", "No resources");
        root.write(
            "providers.cue",
            r#"package main
            import "pravo.dev/providers/hashicorp/kubernetes"
            import "pravo.dev/providers/hashicorp/random"
            $k: kubernetes.#Provider
            $r: random.#Provider
            #Manifest: $k.#Resource.kubernetes_manifest"#,
        );
        root.run("init").succeeds();
        Some(Estate { root, cluster })
    }

    fn declare(&self, revision: u32, body: &str) -> &Estate {
        self.write(
            "main.cue",
            format!("package main\n_n: {revision}\n{MANIFESTS}\n{body}\n"),
        );
        self
    }

    /// The three manifests as they are declared, by name.
    fn manifests(&self) -> Value {
        let scratch = Scratch::new();
        scratch.write("main.cue", format!("_n: 1\n{MANIFESTS}"));
        scratch.run("cue export main.cue").succeeds().json()["manifests"].take()
    }

    /// Makes the three objects at revision 1, as the provider would have.
    fn create_by_hand(&self) {
        for manifest in self.manifests().as_object().unwrap().values() {
            let command = "apply --server-side --field-manager Terraform";
            self.cluster
                .submit(command, manifest.to_string())
                .succeeds();
        }
    }

    fn get(&self, object: &str) -> Value {
        self.cluster
            .kubectl(&format!("get {object} -o json"))
            .succeeds()
            .json()
    }

    #[track_caller]
    fn assert_at(&self, revision: u32) {
        let objects = &self.get(OBJECTS)["items"];
        let (web, widget) = (&objects[1]["spec"], &objects[2]["spec"]);
        assert_eq!(objects[0]["data"]["level"], revision.to_string());
        assert_eq!(web["replicas"], revision);
        assert_eq!(
            web["template"]["spec"]["containers"][0]["image"],
            format!("web:{revision}")
        );
        assert_eq!(widget["size"], revision);
        assert_eq!(
            widget["free"],
            json!({"depth": revision, "mixed": [1, "two"]})
        );
    }

    #[track_caller]
    fn assert_quiet(&self) {
        for flags in ["", "--refresh"] {
            self.run(&format!("plan --detailed-exitcode {flags}"))
                .succeeds();
        }
        self.run("drift").succeeds();
    }

    /// Applies a revision, which must change all three objects in place.
    #[track_caller]
    fn update_to(&self, revision: u32, body: &str) {
        apply(self.declare(revision, body)).says("0 added, 3 changed, 0 destroyed");
        self.assert_at(revision);
        self.assert_quiet();
    }

    #[track_caller]
    fn destroy(&self) {
        self.run("destroy --auto-approve").succeeds();
        let left = self
            .cluster
            .kubectl(&format!("get {OBJECTS} --ignore-not-found"));
        assert_eq!(left.succeeds().stdout, "");
        assert_eq!(recorded(self), "");
    }
}

impl Deref for Estate {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.root
    }
}

#[test]
#[ignore = "slow"]
fn manifests_are_created_updated_found_drifted_and_destroyed() {
    let estate = need!(Estate::new());
    apply(estate.declare(1, RESOURCES)).says("3 added");
    estate.assert_at(1);
    estate.assert_quiet();
    estate.update_to(2, RESOURCES);

    estate.declare(3, RESOURCES);
    estate.run("plan --refresh=false --out saved").succeeds();
    estate.run("apply saved").succeeds().says("3 changed");
    estate.assert_at(3);
    estate.assert_quiet();

    // Under the provider's own field manager, so that it may take the fields back.
    estate.create_by_hand();
    let drift = estate.run("drift").exits(2);
    drift.says("settings").says("web").says("widget");
    estate.update_to(3, RESOURCES);

    estate.cluster.kubectl("delete widget/widget").succeeds();
    estate.run("drift").exits(2).says("widget");
    apply(&estate).says("1 added, 0 changed");
    estate.assert_quiet();
    estate.destroy();
}

#[test]
#[ignore = "slow"]
fn manifests_are_imported_and_then_updated() {
    let estate = need!(Estate::new());
    estate.create_by_hand();
    let before = estate.get("deployment/web");
    let body = format!(
        r#"{RESOURCES}
        web: $import: "apiVersion=apps/v1,kind=Deployment,namespace=default,name=web"
        widget: $import: {{api_version: "example.com/v1", kind: "Widget", namespace: "default", name: "widget"}}"#
    );
    let id = "apiVersion=v1,kind=ConfigMap,namespace=default,name=settings";
    let command = format!("import settings {id}");
    estate.declare(1, &body).run(&command).succeeds();
    // The provider imports no `manifest`, so the first apply sets it.
    estate.update_to(1, &body);
    estate.update_to(2, RESOURCES);
    let after = estate.get("deployment/web");
    assert_eq!(after["metadata"]["uid"], before["metadata"]["uid"]);
    estate.destroy();
}

#[test]
#[ignore = "slow"]
fn manifests_recorded_without_types_are_updated_and_destroyed() {
    let estate = need!(Estate::new());
    for command in ["apply", "apply --refresh=false", "destroy"] {
        estate.create_by_hand();
        estate.restore_state("kubernetes-untyped-1");
        estate.declare(2, RESOURCES);
        estate.run(&format!("{command} --auto-approve")).succeeds();
        if command != "destroy" {
            estate.assert_at(2);
            estate.assert_quiet();
        }
        estate.destroy();
    }
}

#[test]
#[ignore = "slow"]
fn manifests_that_opentofu_made_are_taken_over_unchanged() {
    let (tofu, estate) = (need!(program("tofu")), need!(Estate::new()));
    let manifests = estate.manifests();
    let resource = |name: &str| json!({"manifest": manifests[name]});
    let mut resources = json!({
        "settings": resource("settings"), "web": resource("web"), "widget": resource("widget"),
    });
    // A type that no literal has.
    resources["settings"]["manifest"]["metadata"]["labels"] = json!(r#"${tomap({app = "web"})}"#);
    let source = json!({"source": "registry.terraform.io/hashicorp/kubernetes"});
    let configuration = json!({
        "terraform": {"required_providers": {"kubernetes": source}},
        "resource": {"kubernetes_manifest": resources},
    });
    estate.write("tofu/main.tf.json", configuration.to_string());
    // OpenTofu does not follow the link in the root's own folder of plugins.
    let installed = need!(provider("kubernetes"));
    let plugins = installed.ancestors().nth(3).unwrap();
    let init = format!("init -plugin-dir={}", plugins.display());
    for arguments in [&init, "apply -auto-approve"] {
        let mut command = estate.program(&tofu);
        command.env_remove("TF_PLUGIN_CACHE_DIR").arg("-chdir=tofu");
        Ran::of(command.args(arguments.split(' '))).succeeds();
    }

    std::fs::remove_file(estate.path("providers.cue")).unwrap();
    let import = "state import-tfstate tofu/terraform.tfstate --write main.cue";
    estate.run(import).succeeds();
    estate.run("init").succeeds();
    apply(&estate).says("0 added, 0 changed, 0 destroyed");
    estate.assert_quiet();
    let edited = estate.read("main.cue").replace("web:1", "web:2");
    apply(estate.write("main.cue", edited)).says("0 added, 1 changed, 0 destroyed");
    let web = estate.get("deployment/web");
    assert_eq!(
        web["spec"]["template"]["spec"]["containers"][0]["image"],
        "web:2"
    );
    estate.destroy();
}

#[test]
#[ignore = "slow"]
fn a_new_manifest_may_hold_values_that_are_known_only_after_apply() {
    let estate = need!(Estate::new());
    let body = format!(
        r#"{RESOURCES}
        pet: $r.#Resource.random_pet
        seen: $k.#Data.kubernetes_config_map_v1 & {{
            metadata: [{{name: "settings", namespace: "default"}}]
            $depends_on: [settings]
        }}
        notes: #Manifest & {{manifest: {{
            apiVersion: "v1"
            kind:       "ConfigMap"
            metadata: {{name: "notes", namespace: "default"}}
            data: {{
                name:     pet.id
                greeting: "hello \(pet.id)"
                strategy: web.object.spec.template.spec.restartPolicy
                uid:      seen.metadata[0].uid
                level:    seen.data.level
            }}
        }}}}"#
    );
    apply(estate.declare(1, &body));
    let pet = estate.run("state show pet --json").succeeds().json();
    let pet = pet["attributes"]["id"].as_str().unwrap();
    let uid = &estate.get("configmap/settings")["metadata"]["uid"];
    assert_eq!(
        estate.get("configmap/notes")["data"],
        json!({"name": pet, "greeting": format!("hello {pet}"), "strategy": "Always", "uid": uid, "level": "1"})
    );
    estate.assert_quiet();
}

#[test]
#[ignore = "slow"]
fn a_plain_apply_deploys_the_new_version_of_a_local_chart() {
    let mut root = need!(Scratch::with_providers(&["helm"]));
    let cluster = need!(Cluster::start());
    cluster.admit(&mut root);
    root.write(
        "main.cue",
        r#"package main
        import "pravo.dev/providers/hashicorp/helm"
        $helm: helm.#Provider & {kubernetes: {}}
        shop: $helm.#Resource.helm_release & {name: "shop", chart: "./chart"}"#,
    );
    root.write(
        "chart/templates/page.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: page}\n\
         data: {version: '{{ .Chart.Version }}'}\n",
    );
    root.run("init").succeeds();
    for (version, summary) in [("0.1.0", "1 added"), ("0.2.0", "1 changed")] {
        let chart = format!("apiVersion: v2\nname: chart\nversion: {version}\n");
        apply(root.write("chart/Chart.yaml", chart)).says(summary);
        let page = cluster.kubectl("get configmap/page -o json").succeeds();
        assert_eq!(page.json()["data"]["version"], version);
        root.run("plan --detailed-exitcode").succeeds();
    }

    // A release has the same id in every namespace, and is another object in each.
    let moved = "\nshop: {namespace: \"other\", $lifecycle: create_before_destroy: true}";
    cluster.kubectl("create namespace other").succeeds();
    apply(root.write("main.cue", root.read("main.cue") + moved))
        .says("1 added, 0 changed, 1 destroyed");
    cluster.kubectl("get configmap/page -n other").succeeds();
    cluster.kubectl("get configmap/page").exits(1);
}
