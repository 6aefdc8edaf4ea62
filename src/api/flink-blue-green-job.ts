import { z } from 'zod';
import { duration, rules, text } from './fields.ts';
import { flinkJobSpec } from './flink-job.ts';
import { ageColumn, column, type Kind, messageColumn, phaseColumn, readyColumns } from './kind.ts';
import type { Namespaced } from './resource.ts';
import { commonStatus, hostStatus, ledger } from './status.ts';

export const side = z.enum(['blue', 'green']);
export type Side = z.output<typeof side>;

export const otherThan = (one: Side): Side => (one === 'blue' ? 'green' : 'blue');

/** The name of a side's FlinkJob. */
export const nameOfSide = (owner: string, which: Side): string => `${owner}-${which}`;

const template = z
  .object({
    metadata: z
      .object({ labels: z.record(z.string(), text(63)).optional().describe('Labels for both FlinkJobs.') })
      .optional()
      .describe('What both FlinkJobs get besides their spec.'),
    spec: flinkJobSpec.describe('The spec of a FlinkJob.'),
  })
  .meta(
    rules(
      {
        rule: '!has(self.spec.adopt)',
        message: 'a FlinkBlueGreenJob cannot adopt: take a savepoint, and name it in job.initialSavepointPath',
      },
      {
        rule: '!self.spec.job.multiPart && !has(self.spec.ttlSecondsAfterFinished)',
        message: 'job.multiPart and ttlSecondsAfterFinished are for jobs that end: use a FlinkJob',
      },
    ),
  );

export const flinkBlueGreenJobSpec = z.object({
  template: template.describe('What each side runs.'),
  cutover: z
    .object({
      maxPendingRecords: z
        .int()
        .min(0)
        .default(1000)
        .describe('The new side has caught up when no more records than this wait for its sources.'),
      minHealthy: duration
        .optional()
        .describe('How long the new side must have worked without a failure. Default: 2m.'),
      overlap: z
        .enum(['auto', 'always'])
        .optional()
        .describe(
          'With auto, the default, an edit is an ordinary upgrade unless the sides are known to share no file, slot or transaction.',
        ),
      timeout: duration
        .default('10m')
        .describe('How long a switch may take, besides minHealthy, before the new side is given up.'),
    })
    .prefault({})
    .describe('When the old side is stopped.'),
});
export type FlinkBlueGreenJobSpec = z.output<typeof flinkBlueGreenJobSpec>;

/** The API server does not fill this default in, since a stored digest of the spec would then change. */
export const minHealthyOf = ({ cutover }: FlinkBlueGreenJobSpec): string => cutover.minHealthy ?? '2m';

export const flinkBlueGreenJobStatus = commonStatus.extend({
  phase: hostStatus.shape.phase,
  active: side.optional().describe('The side that does the work. Its FlinkJob is <name>-blue or <name>-green.'),
  noOverlap: z
    .string()
    .optional()
    .describe('Why an edit is an ordinary upgrade of the active side, with a pause, if it is.'),
  ledger,
});
export type FlinkBlueGreenJobStatus = z.output<typeof flinkBlueGreenJobStatus>;

export type FlinkBlueGreenJob = Namespaced<FlinkBlueGreenJobSpec, FlinkBlueGreenJobStatus>;

export const flinkBlueGreenJobKind: Kind = {
  kind: 'FlinkBlueGreenJob',
  plural: 'flinkbluegreenjobs',
  shortNames: ['fbg'],
  scope: 'Namespaced',
  isOptional: true,
  description: 'A Flink job that is upgraded with no pause. Both versions write the same records for a while.',
  spec: flinkBlueGreenJobSpec,
  status: flinkBlueGreenJobStatus,
  columns: [phaseColumn, ...readyColumns, column('Active', '.status.active'), ageColumn, messageColumn],
};
