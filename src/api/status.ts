import { z } from 'zod';
import { FREE_FORM, uniqueBy } from './fields.ts';

export const time = z.string().meta({ format: 'date-time' });

export const condition = z.object({
  type: z.string().describe('Ready, Reconciling, Stalled, Complete, Degraded, RolledBack or Outdated.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether the condition holds.'),
  reason: z.string().describe('The cause, as one CamelCase word.'),
  message: z.string().describe('The cause, for a person.'),
  lastTransitionTime: time.describe('When the status last changed.'),
  observedGeneration: z.int().optional().describe('The generation of the spec that this is about.'),
});
export type Condition = z.output<typeof condition>;

export const phase = z.enum([
  'Pending',
  'Starting',
  'Running',
  'Upgrading',
  'Restarting',
  'Suspended',
  'Succeeded',
  'Failed',
  'Unknown',
  'Deleting',
]);
export type Phase = z.output<typeof phase>;

/** What every kind reports. */
export const commonStatus = z.object({
  observedGeneration: z.int().describe('The generation of the spec that this status is about; -1 before the first.'),
  operatorLease: z
    .string()
    .optional()
    .describe(
      'The Lease, as namespace/name, of the operator that keeps this status. If that has lapsed, the status may be stale.',
    ),
  conditions: z
    .array(condition)
    .meta(uniqueBy('type'))
    .optional()
    .describe('Ready is always there. Reconciling means on its way, and Stalled that a person is needed.'),
});

export const ledger = z
  .unknown()
  // Atomic, or the API server would list each of its fields in managedFields, and compare them at every write.
  .meta({ type: 'object', [FREE_FORM]: true, 'x-kubernetes-map-type': 'atomic' })
  .optional()
  .describe("The operator's own record of what it has started. Do not edit it or rely on its form.");

export const applicationStatus = z.object({
  id: z.string().describe('The application id.'),
  state: z.string().optional().describe("YARN's state, such as ACCEPTED or RUNNING."),
  finalStatus: z.string().optional().describe('UNDEFINED until the end; then SUCCEEDED, FAILED or KILLED.'),
  queue: z.string().optional().describe('The queue that YARN put it in.'),
  user: z.string().optional().describe('The Hadoop user that it runs as.'),
  trackingUrl: z.string().optional().describe("Flink's web interface, through YARN's proxy."),
  diagnostics: z.string().optional().describe("YARN's explanation of the state."),
});
export type ApplicationStatus = z.output<typeof applicationStatus>;

/** What FlinkJob and FlinkSession both report. */
export const hostStatus = commonStatus.extend({
  phase: phase.optional().describe('The state in one word, for display. Programs should read the conditions.'),
  application: applicationStatus.optional().describe('The YARN application, from its report.'),
  jobManager: z
    .object({
      address: z.string().describe('Its host.'),
      restPort: z.int().describe('The port of its REST API and web interface.'),
    })
    .optional()
    .describe('Where the JobManager is, while one is up.'),
  standby: z
    .object({ applicationId: z.string().describe('Its YARN application.') })
    .optional()
    .describe('The second cluster that `recovery.standby` asks for, once it is warm.'),
  usage: z
    .object({
      memoryMB: z.int().describe('Memory, in MiB.'),
      vcores: z.int().describe('Virtual cores.'),
    })
    .optional()
    .describe('What its own YARN applications hold now. A job in a session counts for the session.'),
  ledger,
});
export type HostStatus = z.output<typeof hostStatus>;

export const jobSummary = z.object({
  id: z.string().describe("Flink's job id."),
  name: z.string().optional().describe('The name that the program gave the job.'),
  state: z.string().optional().describe("Flink's state, such as RUNNING or FINISHED."),
});
