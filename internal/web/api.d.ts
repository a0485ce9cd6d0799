// What the UI reads of the HTTP API's answers, for its JSDoc comments.

type Amounts = Record<string, number>;
type Page<T> = { items: T[]; next?: number | string };
type Params = Record<string, string | number | null | undefined>;

type Controller = { name: string; role: string; address: string; url: string; release: string; applied_index: number };
type Status = { me: { name: string; role: string }; now: string; leader: string; controllers: Controller[]; history_from?: string };

type Load = { capacity: Amounts; used: Amounts; wanted: Amounts; live: number; waiting: number };
type Sample = Load & { time: string };
type Overview = Load & { nodes: Record<string, number>; apps: Record<string, number> };
type Happening = { cursor: string; time: string; kind: string; by: string; app?: number; node?: string; text: string };

type Queue = {
  name: string;
  leaf: boolean;
  stopped: boolean;
  weight: number;
  used: Amounts;
  guarantee: Amounts;
  max: Amounts;
  apps: number;
  waiting: number;
};
type Label = { name: string; exclusive: boolean };
type Device = { used: number; faulty: boolean };
type ClusterNode = {
  name: string;
  state: string;
  silent: boolean;
  unhealthy?: string;
  rack: string;
  label: string;
  capacity: Amounts;
  used: Amounts;
  containers: number;
  attributes?: Record<string, string>;
  gpus?: Device[];
  release: string;
};

type Tasks = { total: number; waiting: number; live: number; succeeded: number; failed: number; skipped: number };
type App = {
  id: number;
  name: string;
  user: string;
  queue: string;
  priority: number;
  state: string;
  tasks: Tasks;
  message: string;
  submitted: string;
  started?: string;
  finished?: string;
};
type Container = {
  id: number;
  app: number;
  stage?: string;
  index: number;
  node: string;
  state: string;
  resources: Amounts;
  exit_code: number | null;
  cause: string;
  gpus?: number[];
  granted: string;
  ended?: string;
};
type Output = {
  stdout?: string;
  stderr?: string;
  stdout_next: number;
  stderr_next: number;
  dropped?: number;
  more: boolean;
  complete: boolean;
};

type Blocker = { rule: string; removed: number; detail: string };
type Wait = {
  request: string;
  count: number;
  resources: Amounts;
  waited_ms: number;
  nodes: number;
  blockers?: Blocker[];
  notes?: string[];
  fixes?: { detail: string }[];
};
type Explanation = { waits?: Wait[]; omitted?: number; waited?: { cause: string; ms: number }[]; waited_sampled?: boolean };
