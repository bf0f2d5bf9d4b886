// Written by tools/make_frontend_types.py. Do not edit.

export interface Audit {
  findings: Finding[];
  looked_for: string[];
}

export interface Collection {
  name: string;
  kind: string;
  items: CollectionItem[];
}

export interface CostPage {
  totals: Cost;
  rows: CostRow[];
  row_count: number;
  most_flops: number;
}

export interface Summary {
  signature: string;
  input_shapes: Record<string, number[] | null>;
  parameter_count: number;
  flops: number;
  complete: boolean;
  layers: SummaryRow[];
  groups: SummaryGroup[];
  repeats: SummaryRepeat[];
  findings: Finding[];
}

export interface Profile {
  signature: string;
  input_shapes: Record<string, number[] | null>;
  runtime: string;
  threads: number | null;
  runs: number;
  seconds: number;
  spread: Spread;
  kernel_seconds: number;
  unattributed_share: number;
  layers: LayerTime[];
  by_op: OpTime[];
  by_node: Record<string, number>;
  findings: Finding[];
}

export interface Diff {
  old: string;
  new: string;
  compared: "models" | "weights" | "stages";
  identical: boolean;
  complete: boolean;
  breaking: boolean;
  summary: string[];
  findings: Finding[];
  figures: Figure[];
  ops_added: string[];
  ops_removed: string[];
  op_definitions: string[];
  nodes: NodeChange[];
  changed_layers: LayerChange[];
  weight_counts: Record<string, number>;
  weights: WeightChange[];
  outputs: OutputDifference[] | null;
  matched_layers?: LayerMatch[] | null;
  layers?: LayerError[] | null;
  layer_rows?: number | null;
  culprit: string | null;
  verdict: string;
}

export interface SideBySide {
  signature: string;
  rows: LayerPair[];
}

export interface Atlas {
  cards: AtlasCard[];
  opened: string[];
  start: string | null;
  types: Record<string, string>;
  conflicts: SceneConflict[];
  places: Record<string, string>;
  folded: Record<string, string>;
  omitted_scopes: string[];
  node_count: number;
  folds_repeats: boolean;
  sealed: number;
}

export interface NodeDetails {
  id: string;
  op: string | null;
  origin: string | null;
  device: string;
  attributes: Record<string, string>;
  inputs: Port[];
  outputs: Port[];
  controls: string[];
  consumers: string[];
  functions: string[];
  op_def: Record<string, string> | null;
  op_counts: Record<string, number>;
  changes: string[];
  layer: string | null;
  layer_kind: string;
  conflict: string | null;
  source: string | null;
  note: string | null;
  folded: string | null;
}

export interface Whereabouts {
  subject: Subject;
  box: string;
}

export interface SceneShapes {
  edges: string[];
  conflicts: SceneConflict[];
}

export interface SceneValues {
  values: Record<string, number>;
}

export interface SearchHits {
  total: number;
  hits: SearchHit[];
}

export interface Scene {
  root: string;
  breadcrumbs: Crumb[];
  items: SceneItem[];
  edges: SceneEdge[];
  start: string | null;
  revealed: string | null;
  toggled: string[];
  node_count: number;
  folds_repeats: boolean;
  truncated: boolean;
}

export interface OpList {
  has_stored_list: boolean;
  ops: ListedOp[];
  findings: Finding[];
  resolvers?: Record<string, string> | null;
}

export interface OpCounts {
  op_counts: Record<string, number>;
  custom_ops: string[];
  functions: string[];
  stablehlo_op_counts: Record<string, number> | null;
  stablehlo_functions: string[];
  findings: Finding[];
}

export interface NodeTable {
  total: number;
  nodes: NodeRow[];
}

export interface TensorTable {
  total: number;
  tensors: TensorRow[];
}

export interface Overview {
  path: string;
  kind: string;
  encoding: string;
  is_hub_module: boolean;
  sizes: Sizes;
  fingerprint: Record<string, string> | null;
  findings: Finding[];
  meta_graphs: MetaGraphOverview[];
  tflite?: TfliteFacts | null;
  keras?: KerasFacts | null;
}

export interface Check {
  target: string;
  verdict: "ok" | "warning" | "blocked";
  prediction: boolean;
  basis: string;
  oldest_tensorflow: Oldest;
  findings: Finding[];
  signatures: SignatureSupport[];
  trial: Trial | null;
}

export interface TensorValues {
  dtype: string;
  shape: number[];
  index: number[];
  values: unknown[];
  statistics: Statistics | null;
  histogram: Histogram | null;
  quantization?: Quantization | null;
  real_values?: unknown[] | null;
}

export interface Signatures {
  signatures: SignatureUsage[];
  concrete_functions: ConcreteFunction[];
}

export interface Weights {
  parameter_count: number | null;
  elements_by_role: Record<string, number>;
  bytes_by_role: Record<string, number>;
  tensors: Weight[];
  lookup_tables: LookupTable[];
  findings: Finding[];
}

export interface Download {
  name: string;
  changes: string[];
  findings: Finding[];
}

export interface Frozen {
  path: string | null;
  inputs: Record<string, string>;
  outputs: Record<string, string>;
  verified: boolean;
  largest_difference: number | null;
  reason: string | null;
  node_count: number;
  checkpoint: string | null;
  verified_shapes: Record<string, number[]> | null;
  state: PassedState[];
  passes: PassReport[];
  findings: Finding[];
}

export interface Gate {
  passed: boolean;
  model: string;
  base: string | null;
  steps: Step[];
  findings: GateFinding[];
  waived: GateFinding[];
  changes: string[];
  outputs: OutputDifference[] | null;
}

export interface ReportContents {
  version: string;
  model: ModelSummary;
  base: ModelSummary | null;
  signatures: string[];
  targets: string[];
  default_target: string;
  answers: Record<string, unknown>;
  errors: Record<string, string>;
  left_out: string[];
}

export interface Run {
  signature: string;
  loader: string;
  outputs: Record<string, Output>;
  first_nan: string | null;
  first_nan_iterations: Record<string, number>;
  first_nan_weight: string | null;
  findings: Finding[];
}

export interface Execution {
  obstacle: string | null;
  run_command: string;
  freeze_command: string;
  confirm_command: string;
  compare_command: string;
  profile_command: string;
}

export interface JobStatus {
  id: string;
  state: "running" | "done" | "failed" | "cancelled";
  step: string;
  result: unknown;
  error: string | null;
}

export interface ModelList {
  complete: boolean;
  revision: number;
  roots: string[];
  notices: string[];
  models: ModelSummary[] | null;
  links: Record<string, string>;
}

export interface Matches {
  keys: string[];
}

export interface SearchedText {
  text: string;
  matches: number[] | null;
}

export interface Timeline {
  total: number;
  versions: VersionPoint[];
}

export interface OpSearch {
  searched: number;
  total: number;
  matches: Record<string, string[]>;
}

export interface SampleInputs {
  text: string;
}

export interface Finding {
  code: string;
  severity: "blocker" | "error" | "high" | "breaking" | "medium" | "warning" | "low" | "info";
  message: string;
  nodes: string[];
  next_step: string | null;
  signatures?: string[] | null;
  calls?: string[] | null;
}

export interface CollectionItem {
  text: string;
  node: string | null;
  message_type: string | null;
}

export interface Cost {
  signature: string;
  input_shapes: Record<string, number[] | null>;
  flops: number;
  complete: boolean;
  parameters: number;
  activation_bytes: number;
  peak_activation_bytes: number;
  activations_complete: boolean;
  uncosted_share: number;
  layers: CostRow[];
  by_op: CostRow[];
  by_node: CostRow[];
  findings: Finding[];
}

export interface CostRow {
  name: string;
  ops: string[];
  output_dtype: string | null;
  output_shape: number[] | null;
  flops: number;
  parameters: number;
  activation_bytes: number;
  uncosted_nodes: number;
  complete: boolean;
  runs: number;
  node: string;
  path: string;
}

export interface SummaryRow {
  name: string;
  kind: string;
  output_shapes: (number[] | null)[];
  parameters: number;
  flops: number;
  complete: boolean;
  path: string;
}

export interface SummaryGroup {
  total: SummaryRow;
  first_row: number;
  row_count: number;
}

export interface SummaryRepeat {
  members: string[];
  first_row: number;
  rows_per_member: number;
  depth: number;
}

export interface Spread {
  fastest: number;
  lower_quartile: number;
  upper_quartile: number;
  slowest: number;
}

export interface LayerTime {
  name: string;
  kind: string;
  seconds: number;
  share: number;
  flops: number;
  complete: boolean;
  fused_into: string | null;
  path: string;
}

export interface OpTime {
  name: string;
  seconds: number;
  share: number;
  kernels: string[];
}

export interface Figure {
  name: string;
  before: unknown;
  after: unknown;
}

export interface NodeChange {
  signature: string;
  status: "added" | "removed" | "changed";
  node: string;
  op: string;
  details: string[];
  layer: string | null;
}

export interface LayerChange {
  signature: string;
  status: "added" | "removed" | "changed";
  name: string;
  kind: string;
  node: string;
  node_count: number;
  details: string[];
}

export interface WeightChange {
  name: string;
  status: "unchanged" | "changed" | "reshaped" | "new" | "removed" | "unknown" | "rounded" | "unmatched" | "moved";
  role: string;
  before: string | null;
  after: string | null;
  largest_difference: number | null;
  relative_difference: number | null;
  old_name: string | null;
  layer: string | null;
}

export interface OutputDifference {
  key: string;
  largest: number;
  matches: boolean;
  mean: number | null;
  rows: number | null;
  top_class_changed: number | null;
  worst_rows: WorstRow[];
  note: string | null;
  is_finite: boolean;
}

export interface LayerMatch {
  old: string[];
  new: string[];
}

export interface LayerError {
  name: string;
  other: string;
  error: number;
  added: number;
  covers: string[];
  tensor: string;
  other_tensor: string;
  other_nodes: string[];
}

export interface LayerPair {
  old: SummaryRow | null;
  new: SummaryRow | null;
}

export interface AtlasCard {
  item: SceneItem;
  uses: Use[];
  details: NodeDetails;
  measures: Record<string, number>;
}

export interface SceneConflict {
  node: string;
  item: string | null;
  message: string;
}

export interface Port {
  role: string;
  tensor: string;
  box: string | null;
  dtype: string | null;
  shape: number[] | null;
  stopped_by: string | null;
  weight: string | null;
  preview: string | null;
  quantization: string | null;
  stored_name: string | null;
  is_listed: boolean;
}

export interface Subject {
  signature: string | null;
  function: string | null;
  whole: boolean;
  plumbing: boolean;
  housekeeping: boolean;
  inlined: boolean;
}

export interface SearchHit {
  id: string;
  op: string;
}

export interface Crumb {
  id: string;
  label: string;
}

export interface SceneItem {
  id: string;
  parent: string;
  kind: "node" | "input" | "output" | "argument" | "result" | "missing" | "group" | "section" | "repeat" | "side";
  label: string;
  caption: string;
  ops: string[];
  family: string;
  device: string;
  precision: string;
  weights: string[];
  node_count: number;
  times: number;
  open: boolean;
  status: string;
}

export interface SceneEdge {
  source: string;
  target: string;
  control: boolean;
  back: boolean;
  tensors: [string, number][];
  count: number;
  operand: string;
}

export interface ListedOp {
  name: string;
  status: "same" | "missing" | "surplus" | "different" | "computed";
  source: "registry" | "model" | "unknown" | "built-in" | "custom" | "flex";
  definition: Record<string, string>;
  differences: string[];
  nodes: string[];
  versions?: number[] | null;
}

export interface NodeRow {
  name: string;
  op: string;
  function: string | null;
  device: string;
  inputs: string[];
  consumers: string[];
  output_count: number | null;
  attributes: Record<string, string>;
}

export interface TensorRow {
  name: string;
  function: string | null;
  op: string;
  dtype: string | null;
  shape: number[] | null;
  recorded_shape: number[] | null;
  stopped_by: string | null;
  quantization?: Quantization | null;
  stored_name?: string | null;
}

export interface Sizes {
  graph: number;
  variables: number;
  assets: number;
  total: number;
}

export interface MetaGraphOverview {
  index: number;
  label: string;
  tags: string[];
  tensorflow_version: string | null;
  graph_version: number | null;
  signatures: Record<string, Signature>;
  inferred_signature: Signature | null;
  stored_ops: string[] | null;
  used_ops: string[];
  op_counts: Record<string, number>;
  node_count: number;
  function_count: number;
  assets: Asset[];
}

export interface TfliteFacts {
  min_runtime_version: string | null;
  description: string;
  subgraph_count: number;
  metadata: Record<string, number>;
  about: Record<string, string>;
  packed_files: PackedFile[];
  float_islands: string[][];
}

export interface KerasFacts {
  version: string | null;
  backend: string | null;
  saved: string | null;
  model_class: string | null;
  model_name: string | null;
  packed_files: PackedFile[];
}

export interface Oldest {
  release: string | null;
  with_repairs: string | null;
  held_by: Finding[];
  has_faults: boolean;
}

export interface SignatureSupport {
  signature: string;
  ops: Record<string, string[]>;
}

export interface Trial {
  passed: boolean;
  runtime: string;
  message: string;
  conclusive: boolean;
}

export interface Statistics {
  min: number | null;
  max: number | null;
  mean: number | null;
  std: number | null;
  zero_count: number;
  nan_count: number;
  inf_count: number;
}

export interface Histogram {
  edges: number[];
  counts: number[];
}

export interface Quantization {
  scale: number[];
  zero_point: number[];
  axis: number | null;
  block_size?: number | null;
}

export interface SignatureUsage {
  signature: Signature;
  examples: ExampleSpec[];
  snippets: Record<string, string>;
  groups: InputGroup[];
  notes: string[];
}

export interface ConcreteFunction {
  path: string;
  function: string;
  arguments: string;
  returns: string;
}

export interface Weight {
  key: string;
  name: string;
  role: "parameter" | "optimizer" | "rng" | "metric" | "state" | "duplicate" | "constant";
  dtype: string | null;
  shape: number[] | null;
  elements: number;
  bytes: number;
  stored_bytes: number;
  trainable: boolean | null;
  served: boolean | null;
  nodes: string[];
  used_by: string[];
  stored_name?: string | null;
  quantization?: Quantization | null;
  is_sparse?: boolean | null;
  min?: number | null;
  max: number | null;
  mean?: number | null;
  std?: number | null;
  zero_count?: number | null;
  nan_count: number | null;
  inf_count?: number | null;
  error?: string | null;
}

export interface LookupTable {
  node: string;
  key_dtype: string | null;
  value_dtype: string | null;
  source: "asset" | "constants" | "checkpoint" | "unknown";
  asset: string | null;
  size: number | null;
  entries: [unknown, unknown][];
}

export interface PassedState {
  variable: string;
  input: string;
  output: string;
  start: string | null;
}

export interface PassReport {
  name: string;
  removed: Record<string, number>;
  added: Record<string, number>;
  control_edges: number;
  attributes: number;
}

export interface Step {
  name: string;
  passed: boolean;
}

export interface GateFinding {
  code: string;
  severity: "blocker" | "error" | "high" | "breaking" | "medium" | "warning" | "low" | "info";
  message: string;
  nodes: string[];
  next_step: string | null;
  signatures?: string[] | null;
  calls?: string[] | null;
  steps: string[];
  fails: boolean;
  reason?: string | null;
}

export interface ModelSummary {
  path: string;
  kind: string;
  error: string | null;
  encoding: string | null;
  size: number | null;
  modified: number | null;
  tensorflow_version: string | null;
  meta_graphs: TagSetSummary[];
  default_meta_graph: number;
  group: string;
  version: number | null;
  state: string | null;
  unanswered: string[];
}

export interface Output {
  dtype: string;
  shape: number[];
  values: unknown[];
  statistics: Statistics | null;
  quantization?: Quantization | null;
}

export interface VersionPoint {
  path: string;
  version: number | null;
  size: number | null;
  parameter_count: number | null;
  breaking: string[];
  error: string | null;
}

export interface WorstRow {
  row: number;
  difference: number;
}

export interface Use {
  source: string;
  tensor: [string, number];
  user: string;
  back: boolean;
  places: string[];
  is_ordered: boolean;
  part: string;
}

export interface Signature {
  key: string;
  method_name: string | null;
  inputs: Record<string, TensorSpec>;
  outputs: Record<string, TensorSpec>;
  inferred: boolean;
}

export interface Asset {
  filename: string;
  tensor: string;
  size: number | null;
}

export interface PackedFile {
  name: string;
  size: number;
}

export interface ExampleSpec {
  input: string;
  message: "Example" | "SequenceExample";
  features: Feature[];
}

export interface InputGroup {
  kind: string;
  dtype: string | null;
  shape: number[] | null;
  inputs: Record<string, string>;
}

export interface TagSetSummary {
  label: string;
  tags: string[];
  signatures: string[];
}

export interface TensorSpec {
  name: string | null;
  dtype: string | null;
  shape: number[] | null;
  encoding?: string | null;
  composite?: string | null;
  components?: Record<string, TensorSpec> | null;
  quantization?: Quantization | null;
}

export interface Feature {
  key: string;
  kind: "dense" | "sparse" | "ragged";
  dtype: string | null;
  shape: number[] | null;
  required: boolean | null;
  default: unknown[] | null;
  in_feature_list: boolean;
}
