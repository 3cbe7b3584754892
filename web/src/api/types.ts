// The JSON that the handlers in src/serve/viewer/api return.

export interface Overview {
  root: string;
  state: string;
  /** A digest that changes whenever the state, a stored plan, an approval or a plan file does. */
  news: string;
  sealed: boolean;
  identity: string | null;
  has_values: boolean;
  warnings: string[];
}

/** An attribute value that has no members to list. A secret arrives as `withheld`. */
export type Leaf =
  { kind: "string" | "literal"; text: string } | { kind: "null" | "unknown" | "withheld" };

/** One line of a text diff. */
export interface Line {
  sign: "+" | "-" | " ";
  text: string;
  /** Describes what is invisible in the line, such as its line ending. */
  remark?: string;
  /** The line is unchanged and far from any change, so it is hidden at first. */
  folded?: boolean;
}

/** One attribute in a table of values. */
export interface Row {
  path: string;
  before?: Leaf;
  after?: Leaf;
  mark: "same" | "added" | "removed" | "changed";
  folded: boolean;
  /** Whether the change to this attribute forces a replacement. */
  forces: boolean;
  lines?: Line[];
}

/** A policy's settings other than its rule. */
export interface Terms {
  level: "deny" | "warn" | "dryrun";
  on_unknown: "refuse" | "recheck" | "warn";
  waivers: { addr: string; until: string; reason: string }[];
}

/** One version of a policy, as the state holds it. */
export interface Version {
  seq: number;
  digest: string;
  /** Empty for a removal. */
  text: string;
  terms: Terms;
  signer: string;
  signer_has_left: boolean;
  time: string;
  transaction: string;
  diff: Line[];
  runs: { id: string; status: string; started: string }[];
}

export interface Source {
  file: string;
  line: number;
  text: string;
}

export interface DeclaredPolicy {
  description: string | null;
  /** The source text of each field that declares a part of the policy. */
  sources: Source[];
  text: string;
  digest: string;
  terms: Terms;
  diff: Line[];
}

export interface Policy {
  name: string;
  status: "in force" | "pending" | "new" | "removing" | "removed";
  declared: DeclaredPolicy | null;
  latest: Version | null;
  /** Newest first. */
  versions: Version[];
}

/** The list of policies. */
export interface PolicyList {
  policies: Policy[];
  applies_judged: number;
  root_error: string | null;
  /** Why the history of the policies fails verification, if it does. */
  untrusted: string | null;
}

export interface Resource {
  addr: string;
  type: string;
  mode: string;
  provider: string;
  /** Conditions that need attention, such as "tainted" or "deposed". */
  marks: string[];
  dependencies: string[];
}

export interface ResourceDetail {
  resource: Resource;
  provider_source: string;
  provider_version: string;
  revision: number;
  created: string;
  protected: boolean;
  has_schema: boolean;
  attributes: Row[] | null;
}

export interface ListedPlan {
  key: string;
  kind: "stored" | "file" | "dropped";
  name: string;
  status?: string | null;
  /** What sort of file it is, in words. */
  form?: string;
  summary?: { add: number; change: number; destroy: number };
  author?: string;
  created?: string | null;
  expires?: string;
  error?: string;
}

/** The status of a finding or of a verdict. */
export type VerdictStatus = "holds" | "waived" | "undecided" | "violated" | "abandoned";

/** A range in a rule's text. The offsets count bytes of UTF-8. */
export interface RuleRange {
  line: number;
  from: number;
  to: number;
}

export interface Finding {
  standing: VerdictStatus;
  change: number | null;
  addr: string | null;
  path: string;
  message: string;
  note?: string;
  place: RuleRange | null;
}

/** What an apply would do about a verdict. */
export type Consequence =
  "passes" | "counted" | "warned" | "rechecked" | "may_read_secret" | "reads_secret" | "refused";

export interface Verdict {
  policy: string;
  version: number | null;
  standing: VerdictStatus;
  refuses: boolean;
  consequence: Consequence | null;
  approvals: string | null;
  findings: Finding[];
}

/** What a policy's verdict means for applying a plan. */
export type PolicyOutcome =
  "satisfied" | "waived" | "rechecked" | "dry_run" | "warned" | "awaits_approvals" | "refused";

/** A change without its values. */
export interface ChangeSummary {
  addr: string;
  action: string;
  protected: boolean;
  explanation: string[];
}

export interface Approvals {
  count: string;
  is_met: boolean;
  /** A sentence that says which approvals are required. */
  demand: string;
  given: [name: string, whyItDoesNotCount: string | null][];
}

export interface PolicyEdit {
  name: string;
  effect: string;
  /** The words that follow the policy's name, such as "will be added". */
  predicate: string;
  old_terms: Terms | null;
  terms: Terms | null;
  diff: Line[];
}

export interface PlanDetail {
  form: string;
  digest: string | null;
  actor: string | null;
  created: string | null;
  reason: string | null;
  git_revision: string | null;
  tags: string[];
  approved_by: string[];
  totals: [verb: string, count: number][];
  stale: string[];
  warnings: string[];
  hints: string[];
  policy_edits: PolicyEdit[];
  /** The changes that are more than a plain create, update, replacement or destroy. */
  notable: ChangeSummary[];
  outputs: Row[];
  is_applied: boolean;
  nothing_to_judge: boolean;
  /** `gist` is a few words that sum up the `ruling`. */
  verdicts: (Verdict & { ruling: PolicyOutcome; gist: string })[];
  summary: string | null;
  approvals: Approvals[];
  unjudged: string[];
}

export type ChangeListItem = [addr: string, type: string, action: string];

export interface Change extends ChangeSummary {
  warnings: string[];
  rows: Row[];
}

/** The summary of a transaction. */
export interface TransactionSummary {
  id: string;
  kind: string;
  status: string;
  started: string;
  summary: string;
  user: string;
  signature: {
    status: "verified" | "key_not_in_file" | "unsigned" | "invalid";
    signer?: string;
    claimed?: string;
  };
  actor: string | null;
  command: string;
  reason: string | null;
  git_revision: string | null;
  plan: string | null;
  policy_changes: { name: string; action: "added" | "changed" | "removed"; version: number }[];
  /** The number of records that the transaction wrote. */
  records: number;
}

export interface Log {
  /** The matching transactions, each with a few of the addresses that it wrote. */
  found: (TransactionSummary & { addresses: string[] })[];
  total: number;
  verified: number;
  rejected: number;
}

export interface Transaction {
  heading: TransactionSummary;
  host: string;
  finished: string | null;
  error: string | null;
  plan_digest: string | null;
  approvers: string[];
  /** The policy versions that judged it, each as `NAME@SEQ:DIGEST`. */
  policies: string[];
  notes: string[];
  changes: {
    addr: string;
    /** Where its record is now, if it still has one. */
    record: string | null;
    action: string;
    revision: number | null;
    attributes: string[];
  }[];
}

/** A change as the Picture view needs it. `listed` is its address as the plan spells it. */
export interface PlannedChange {
  addr: string;
  listed: string;
  type: string;
  mode: string;
  action: string;
  moves: boolean;
  record: string | null;
  dependencies: string[];
}

/** An error in a draft rule. */
export interface DraftError {
  message: string;
  hint: string | null;
  place: RuleRange | null;
}

export interface TargetResult {
  judged?: Verdict;
  not_judged?: string;
}

/** The result of judging a draft: its errors, or else an outcome for each target. */
export interface DraftResult {
  digest: string;
  faults: DraftError[];
  results: Record<string, TargetResult>;
}

/** The type of a value in the judged document, as far as completion needs it. */
export interface Shape {
  type: string;
  doc?: string;
  /** What a rule writes to read this key of the document. */
  declaration?: string;
  fields?: Record<string, Shape>;
  element?: Shape;
  values?: string[];
}

export interface CompletionNames {
  plan: Shape;
  types: string[];
  types_in_use: string[];
  library: Record<string, string[]>;
  /** The built-in packages by import path, each with its definitions as fields. */
  packages: Record<string, Shape>;
}

export interface PolicyFile {
  name: string;
  file: string;
  declared_at: string[];
  in_force: number | null;
  root_error: string | null;
}

/** The response type of each path under `/api/`. */
export interface ApiResponses {
  overview: Overview;
  policies: PolicyList;
  resources: Resource[];
  resource: ResourceDetail;
  outputs: Row[];
  plans: ListedPlan[];
  plan: PlanDetail;
  subjects: ChangeListItem[];
  change: Change;
  document: { from: number; to: number; total: number; text: string };
  log: Log;
  writer: { last: { heading: TransactionSummary; action: string } | null };
  links: Record<string, string>;
  overlay: PlannedChange[];
  transaction: Transaction;
  "studio/names": CompletionNames;
  "studio/type": Shape[];
  "studio/judge": DraftResult;
  "studio/plan": { key: string; replaces: boolean };
  "studio/remove": unknown;
  "studio/copy": { copy?: PolicyFile; refusal?: string };
  "studio/compare": { diff: Line[]; is_adopted: boolean };
}
