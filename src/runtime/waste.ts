/** A job's memory beside the advice on it, in MiB. The console's pages use this too, so it imports nothing. */

interface Process {
  memory: number;
  used?: number;
  advised: number;
}

/** For a job's cluster as a whole, without a standby. */
export interface Waste {
  held: number;
  used?: number;
  advised: number;
}

interface Sizing {
  jobManager?: Process;
  taskManager?: Process;
  taskManagers?: number;
  flinkConfiguration?: Record<string, string>;
}

interface Holder {
  sizing?: Sizing;
  usage?: unknown;
}

/** Nothing for a job that has no advice, or that holds nothing now. */
export function wasteOf({ sizing, usage }: Holder = {}): Waste | undefined {
  const { jobManager: master, taskManager: worker, taskManagers = 1 } = sizing ?? {};
  if (!master || !worker || !usage) return undefined;
  return {
    held: master.memory + taskManagers * worker.memory,
    used: master.used === undefined ? undefined : master.used + taskManagers * (worker.used ?? 0),
    advised: master.advised + taskManagers * worker.advised,
  };
}

export const savingOf = ({ held, advised }: Waste): number => held - advised;

export const totalWaste = (all: Waste[]): Waste =>
  all.reduce(
    (sum, { held, used = 0, advised }) => ({
      held: sum.held + held,
      used: (sum.used ?? 0) + used,
      advised: sum.advised + advised,
    }),
    { held: 0, used: 0, advised: 0 },
  );

/** The advice as lines of a FlinkJob's spec. Nothing if the job has the advised sizes. */
export function linesToPaste({ jobManager, taskManager, flinkConfiguration = {} }: Sizing = {}): string | undefined {
  if (!jobManager || !taskManager || [jobManager, taskManager].every(({ memory, advised }) => memory === advised))
    return undefined;
  return [
    `jobManager: {memory: ${jobManager.advised}m}`,
    `taskManager: {memory: ${taskManager.advised}m}`,
    'flinkConfiguration:',
    ...Object.entries(flinkConfiguration).map(([key, value]) => `  ${key}: ${value}`),
  ].join('\n');
}
