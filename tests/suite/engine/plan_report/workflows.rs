//! The example workflows' steps, against a stand-in for GitHub's API on loopback.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::{Value, json};

use crate::engine::policies::ruled_by;
use crate::engine::{act_as, apply, last_transaction, tamper};
use crate::providers::fixture::Fixture;
use crate::support::{Ran, need, program};

const BOT: &str = "github-actions[bot]";

/// The pull request comes first. Each comment or issue has `on`: the path that lists it.
type Posts = Arc<Mutex<Vec<Value>>>;

async fn answer(
    State(posts): State<Posts>,
    Query(query): Query<HashMap<String, String>>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    body: String,
) -> Result<String, StatusCode> {
    if headers["authorization"] != "Bearer token" {
        return Err(StatusCode::UNAUTHORIZED);
    }
    let path = uri
        .path()
        .strip_prefix("/repos/acme/infra/")
        .ok_or(StatusCode::NOT_FOUND)?;
    let mut posts = posts.lock().unwrap();
    if path.starts_with("pulls/") {
        return Ok(posts[0].to_string());
    }
    if method == Method::GET {
        let [size, page] = ["per_page", "page"].map(|key| query[key].parse::<usize>().unwrap());
        let listed = posts
            .iter()
            .filter(|it| it["on"] == path && it["state"] != "closed");
        return Ok(json!(Vec::from_iter(listed.skip(size * (page - 1)).take(size))).to_string());
    }
    let fields: Value = serde_json::from_str(&body).map_err(|_| StatusCode::BAD_REQUEST)?;
    if fields["body"].as_str().unwrap().chars().count() > 65_536 {
        return Err(StatusCode::UNPROCESSABLE_ENTITY);
    }
    let mut id = posts.len();
    if method == Method::POST {
        posts.push(json!({"on": path, "id": id, "number": id, "user": {"login": BOT}}));
    } else {
        let (kind, number) = path.rsplit_once('/').unwrap();
        id = number.parse().unwrap();
        assert_eq!(kind == "issues", posts[id]["on"] == "issues");
    }
    (posts[id].as_object_mut().unwrap()).extend(fields.as_object().unwrap().clone());
    Ok(posts[id].to_string())
}

struct Repository {
    root: Fixture,
    posts: Posts,
    _server: tokio::runtime::Runtime,
}

fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/github")
}

impl Repository {
    fn new() -> Option<Repository> {
        let people = ["ada role:admin", "planner", "applier role:writer", "rae"];
        let mut root = ruled_by("review: pravo.#Policy & {rule: approvals: min: 1}", &people);
        let programs = [
            env!("CARGO_BIN_EXE_pravo").into(),
            program("jq")?,
            program("curl")?,
        ];
        let folders = programs.iter().map(|it| it.parent().unwrap().to_owned());
        let usual = std::env::var_os("PATH").unwrap();
        root.set(
            "PATH",
            std::env::join_paths(folders.chain(std::env::split_paths(&usual))).unwrap(),
        );
        let (server, posts) = (tokio::runtime::Runtime::new().unwrap(), Posts::default());
        posts.lock().unwrap().push(json!({"state": "open"}));
        let listener = server
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = axum::Router::new()
            .fallback(answer)
            .with_state(posts.clone());
        server.spawn(async { axum::serve(listener, router).await });
        let workspace = root.root().parent().unwrap().canonicalize().unwrap();
        std::fs::create_dir(workspace.join(".github")).unwrap();
        std::os::unix::fs::symlink(
            examples().join("pravo-ci"),
            workspace.join(".github/pravo-ci"),
        )
        .unwrap();
        root.set("GITHUB_WORKSPACE", workspace);
        for (name, value) in [
            ("GITHUB_API_URL", &*url),
            ("GITHUB_SERVER_URL", &url),
            ("GITHUB_REPOSITORY", "acme/infra"),
            ("GITHUB_RUN_ID", "1"),
        ] {
            root.set(name, value);
        }
        Some(Repository {
            root,
            posts,
            _server: server,
        })
    }

    /// Pushes a commit, and runs the step that follows.
    fn push(&self, sha: &str) -> Ran {
        self.posts.lock().unwrap()[0]["head"] = json!({"sha": sha});
        self.step("plan", "Plan", sha)
    }

    /// Runs a step as its workflow writes it, for pull request 7 at the commit `sha`.
    fn step(&self, workflow: &str, name: &str, sha: &str) -> Ran {
        let file = examples().join(format!("{workflow}.yml"));
        let read = self
            .root
            .run_args(&["cue", "export", "yaml:", file.to_str().unwrap()]);
        let job = read.succeeds().json()["jobs"][workflow].take();
        let step = job["steps"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == name)
            .unwrap();
        let mut shell = self.root.program("bash");
        for (name, value) in [job.get("env"), step.get("env")]
            .into_iter()
            .flatten()
            .flat_map(|it| it.as_object().unwrap())
        {
            let value = match value.as_str().unwrap() {
                "${{ github.token }}" => "token".to_owned(),
                "${{ github.event.pull_request.number }}" => "7".to_owned(),
                "${{ github.event.pull_request.head.sha }}" => sha.to_owned(),
                "${{ secrets.PRAVO_PLANNER }}" => self.root.read("planner.id"),
                "${{ secrets.PRAVO_APPLIER }}" => self.root.read("applier.id"),
                plain => plain.to_owned(),
            };
            shell.env(name, value);
        }
        Ran::of(shell.args(["-e", "-c", step["run"].as_str().unwrap()]))
    }

    /// The one comment or issue that the workflows have written.
    #[track_caller]
    fn post(&self) -> Value {
        let posts = self.posts.lock().unwrap();
        let own = Vec::from_iter(posts.iter().filter(|it| it["user"]["login"] == BOT));
        assert_eq!(own.len(), 1, "{own:?}");
        own[0].clone()
    }

    #[track_caller]
    fn shows(&self, text: &str) -> String {
        let body = self.post()["body"].as_str().unwrap().to_owned();
        assert!(body.contains(text), "{body}");
        body
    }
}

#[test]
fn a_pull_request_keeps_one_comment_and_its_approved_plan_is_applied() {
    let mut repository = need!(Repository::new());
    let body = |value| format!(r#"a: #Object & {{name: "a", value: {value}}}"#);
    let chatter = (1..130).map(
        |id| json!({"on": "issues/7/comments", "id": id, "user": {"login": "rae"}, "body": "ok"}),
    );
    repository.posts.lock().unwrap().extend(chatter);
    repository.root.declare(&body("\"first\""));
    repository.push("c1").succeeds();
    // Someone else's copy of the comment is not the comment.
    let copy = repository.shows("first");
    repository.posts.lock().unwrap()[3]["body"] = copy.into();

    repository.root.declare(&body("1"));
    repository.push("c2").exits(6);
    repository.root.declare(&body("\"first\""));
    repository
        .step("plan", "Show the approvals", "c1")
        .succeeds();
    repository.shows("pravo failed");
    repository.root.declare(&body("\"third\""));
    repository.push("c3").succeeds();
    let comment = repository.shows("Approvals: 0 of 1");
    let approve = comment.lines().find_map(|it| {
        it.strip_prefix("pravo ")
            .filter(|it| it.contains("approve"))
    });

    repository.step("apply", "Apply", "c3").exits(5);
    repository.shows("**The apply failed** with exit code 5");
    repository.shows(">     Error: the plan plan-");
    assert!(repository.root.object("a").is_none());
    repository.root.run(approve.unwrap()).succeeds();
    repository
        .step("plan", "Show the approvals", "c3")
        .succeeds();
    repository.shows("Approvals: 1 of 1");

    // Neither is a newer plan that someone else stored under the same reason its plan.
    let listed = repository.root.run("plan list --json").json();
    act_as(&mut repository.root, "rae");
    let reason = listed["plans"][0]["note"].as_str().unwrap();
    repository
        .root
        .run_args(&["plan", "--store", "--reason", reason])
        .succeeds();
    repository.step("apply", "Apply", "c3").succeeds();
    repository.shows("**applied**");
    assert_eq!(last_transaction(&repository.root)["reason"], reason);
    assert_eq!(repository.root.object("a").unwrap()["value"], "third");

    // A commit that has no plan is fine only if it changes nothing.
    repository.step("apply", "Apply", "c4").succeeds();
    repository.root.declare(&body("\"unseen\""));
    repository.step("apply", "Apply", "c5").exits(1);
    repository.shows("**Nothing was applied.**");
    repository.push("c6").succeeds();
    repository.root.declare(&body("\"merged since\""));
    repository.step("apply", "Apply", "c6").exits(3);
    repository.shows("This plan is stale");
    assert_eq!(repository.root.object("a").unwrap()["value"], "third");
}

#[test]
fn drift_keeps_one_issue_open_until_it_is_put_right() {
    let repository = need!(Repository::new());
    let (root, look) = (&repository.root, || {
        repository.step("drift", "Look for drift", "").succeeds()
    });
    apply(root.declare(r#"a: #Object & {name: "a", value: "1"}"#));
    look();
    assert_eq!(repository.posts.lock().unwrap().len(), 1);
    for value in ["second", "third"] {
        tamper(root, "a", value);
        look();
        repository.shows(value);
    }
    apply(root);
    look();
    assert_eq!(
        [&repository.post()["title"], &repository.post()["state"]],
        ["Drift in ./root", "closed"]
    );
}
