// The shapes of what the console's routes answer. Each follows the Rust type of the same name.

type Kind = "Environment" | "Repository" | "Stack" | "Release" | "Proposal";
type Tone = "ready" | "drifted" | "working" | "waiting" | "held" | "failed" | "paused";
type Concern = "approval" | "confirmation" | "failure" | "stuck" | "drift";
type Action = "approve" | "retry" | "suspend" | "resume" | "rollback";

interface Item {
  key: string;
  kind: Kind;
  namespace: string;
  name: string;
  version: string;
  labels: Record<string, string>;
  state: string;
  tone: Tone;
  message: string;
  since: string;
  summary: string;
  plan: string | null;
  subject: string | null;
  needs: string[];
  holdsUp: string[];
  attention: { concern: Concern; cause: string; next: string; look: "plan" | "log" | "object" } | null;
}

interface ClusterState {
  mode: "cluster";
  context: string | null;
  coverage: {
    connection: { state: "starting" | "live" } | { state: "lost"; cause: string; since: string };
    user: string | null;
    namespaces: string[];
    notes: string[];
  };
  revision: number;
  changed: Item[];
  keys: string[] | null;
}

interface Offers {
  actions: Action[];
  withheld: string | null;
  wayBack: number | null;
  basis: string;
}

interface Done {
  message: string;
  warnings: string[];
}

interface Condition {
  type: string;
  status: string;
  reason: string;
  message: string;
}

interface ResourceStatus {
  kind: string;
  name: string;
  health: "Healthy" | "Progressing" | "Suspended" | "Failed" | "Terminating";
  message?: string;
  rollout?: { desired: number; updated: number; ready: number };
  containers?: { image: string }[];
}

interface PullReport {
  number: number;
  state: string;
  check: "Pending" | "Success" | "Failure";
  summary: string;
  parts?: { kind: string; name: string; state: string; proposal?: string; changes?: string }[];
}

interface Description {
  settings: [string, string][];
  pullRequestPages: string | null;
  status: {
    conditions?: Condition[];
    resources?: ResourceStatus[];
    endpoints?: { kind: string; name: string; address: string }[];
    refs?: { name: string; commit?: string }[];
    problems?: { folder: string; message: string }[];
    pullRequests?: PullReport[];
    outputs?: Record<string, { value?: unknown }>;
    outputsSecret?: string;
    jobs?: string[];
    nextWindow?: string;
    expiresAt?: string;
  } | null;
}

interface Run {
  number: number;
  purpose: string;
  result: string;
  startedAt: string;
  finishedAt?: string;
  message?: string;
  repeats?: number;
  plan?: string;
  changes?: string;
  commit?: string;
  approvedBy?: string;
  approvedIn?: string;
  approvedThrough?: string;
  request?: string;
  requestedBy?: string;
  cancelledBy?: string;
  windowOpenedBy?: string;
}

interface Ending {
  revision: number;
  image: string;
  chart?: string;
  direction: string;
  result: "Deployed" | "Failed" | "Superseded";
  startedAt: string;
  finishedAt: string;
  message?: string;
  changes?: string;
  hooks?: string;
}

interface Job {
  name: string;
  hook: string | null;
  isRunner: boolean;
  hasSucceeded: boolean | null;
  startedAt: string;
  finishedAt: string | null;
}

interface Output {
  name: string;
  json: string | null;
}

interface Row {
  depth: number;
  sign?: "+" | "-" | "~";
  name?: string;
  before?: string;
  after?: string;
  note?: string;
  forces?: boolean;
}

interface Resource {
  address: string;
  action: string | null;
  also: string[];
  isDestructive: boolean;
  fate: string[];
  forcedBy: string[];
  rows: Row[];
}

interface PlanBody {
  resources: Resource[];
  outputs: Row[];
  remarks: string;
  text: string | null;
  shortfall: string | null;
  isUnread: boolean;
}

interface Sheet {
  id: string;
  changes: string;
  destructive: number;
  stage: "held" | "approved" | "allowed" | "denied" | "past" | "proposed";
  verdict: string;
  rules: string[];
  delay: string | null;
  cautions: string[];
  provenance: {
    commit: string | null;
    commitPage: string | null;
    pullRequests: { number: number; state: string; page: string; note: string }[];
  };
  body: PlanBody | null;
}

interface Named {
  number: number;
  version: string;
  direction: string;
}

interface Progression {
  revision: Named | null;
  steps: { name: string; state: "done" | "current" | "failed" | "ahead"; job: { hook: string; name: string } | null }[];
  hooks: string;
  kept: Named[];
  earlier: number[];
  checkedAt: string | null;
  hasRunner: boolean;
}

interface FieldChange {
  path: string;
  before: unknown;
  after: unknown;
}

interface Comparison {
  from: Named;
  to: Named;
  objects: { object: string; action: "Add" | "Change" | "Remove"; fields: FieldChange[] }[];
}

interface Excerpt {
  reading: number;
  from: number;
  lines: string[];
  hasEnded: boolean;
  failure: string | null;
}

interface Moment {
  at: string;
  kind: string;
  namespace: string;
  name: string;
  decision: string;
  meaning: string;
  was: string;
  state: string;
  standing: string;
  message: string;
  created: number;
  updated: number;
  deleted: number;
  differs: boolean;
}

interface Case {
  id: string;
  moment: Moment | null;
  failure: string | null;
}

interface ReplayState {
  mode: "replay";
  folder: string;
  notes: string[];
  revision: number;
  cases: Case[] | null;
}

interface Account {
  moment: Moment;
  children: { title: string; fate: string; note: string; manifest: unknown; fields: FieldChange[] }[];
  parent: unknown;
  observed: string[];
  related: string[];
  statusChanges: FieldChange[];
  departures: FieldChange[];
  unreadableResponse: string | null;
  rules: unknown[];
  resyncAfterSeconds: number | null;
  isFinalized: boolean;
}

/** What each `part` of an object is answered with. */
interface Parts {
  description: Description;
  offers: Offers;
  history: Run[] | Ending[];
  jobs: Job[];
  outputs: Output[];
  steps: Progression | null;
  diff: Comparison;
  rollback: { from: Named; to: Named; failed: Named | null };
}

/** An answer that may still be on its way. After a failure, `data` is the last that came. */
interface Asked<T> {
  data?: T;
  failure?: string;
  /** Whether another answer is on its way. */
  isBusy?: boolean;
}

/** The description of an element, which `lib/dom.js` turns into a real one. */
interface View {
  tag: string;
  props: Record<string, unknown>;
  children: Content[];
}

type Content = View | string | number | false | null | undefined | Content[] | (() => Content);

interface Page {
  title: string;
  content: Content;
}

type Query = Record<string, string | number | null | undefined>;
