/** How hard a job and its cluster work: what sizing and the findings go by. */

/** Of the fullest process of one kind. Sizes are in MiB. */
export interface ProcessActivity {
  /** The recent peak of the heap that has outlived a collection. */
  live: number;
  heap: number;
  /** The peak of all that the container has resident outside the heap, less its network buffers. */
  native: number;
  /** The part of that which other processes have, such as Python's. */
  children: number;
  metaspace: number;
  /** What is reserved of the managed memory, and in use of the network's. */
  managed: number;
  network: number;
  /** The share of its time for which the collector stops it. */
  collecting: number;
  /** The cores that it uses or waits for. Absent in its first half minute. */
  cores?: number;
}

/** Over the subtasks of a vertex. */
export interface Spread {
  min: number;
  avg: number;
  max: number;
}

export interface VertexActivity {
  id: string;
  name: string;
  parallelism: number;
  inputs: { id: string; by: string }[];
  /** Shares of time. A legacy source has none. */
  busy?: Spread;
  /** Records a second: those that it gets or, for a source, hands on. */
  records?: Spread;
  /** The lowest that its subtasks have got. Absent for a source, and before the first. */
  watermark?: number;
}

export interface Activity {
  /** These two are absent if the JVMs lack the gauges of java/Gauges.java. */
  jobManager?: ProcessActivity;
  taskManager?: ProcessActivity;
  taskManagers: number;
  /** Inputs come before what they feed. */
  vertices: VertexActivity[];
  /** The latest checkpoint in MiB, and the id of the vertex that has most of it. Of a small one, only the size is known. */
  state?: { size: number; isOnHeap?: boolean; largest?: string };
}
