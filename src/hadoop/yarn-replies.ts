import { z } from 'zod';
import { listOf, maybe, numeric, repeated, text } from './lenient.ts';
import type { ApplicationReport, ClusterSize, Container } from './yarn.ts';

const address = z.string().transform((value) => value.replace(/^https?:\/\//, ''));

const report = z
  .object({
    id: z.string(),
    name: text.default(''),
    applicationType: text.default(''),
    user: text,
    queue: maybe(text),
    applicationTags: maybe(text),
    state: z.enum(['NEW', 'NEW_SAVING', 'SUBMITTED', 'ACCEPTED', 'RUNNING', 'FINISHED', 'FAILED', 'KILLED']),
    // ENDED means that the application master gave no verdict.
    finalStatus: z.enum(['UNDEFINED', 'SUCCEEDED', 'FAILED', 'KILLED']).catch('UNDEFINED'),
    diagnostics: maybe(text),
    startedTime: maybe(numeric),
    finishedTime: maybe(numeric),
    elapsedTime: maybe(numeric),
    allocatedMB: maybe(numeric),
    allocatedVCores: maybe(numeric),
    // The default partition has several names, each in angle brackets.
    appNodeLabelExpression: maybe(text.pipe(z.string().regex(/^[^<]+$/))),
    trackingUrl: maybe(z.string().regex(/^https?:/)),
    amRPCAddress: maybe(z.string().regex(/^[^/]+:[1-9]\d*$/)),
    amHostHttpAddress: maybe(address),
    amContainerLogs: maybe(z.string()),
  })
  .transform((app): ApplicationReport => {
    const container = app.amContainerLogs?.match(/\/(container_\w+)/)?.[1];
    return {
      id: app.id,
      name: app.name,
      type: app.applicationType,
      user: app.user,
      queue: app.queue ?? '',
      tags: app.applicationTags ? app.applicationTags.split(',') : [],
      state: app.state,
      finalStatus: app.finalStatus,
      diagnostics: app.diagnostics ?? '',
      startedTime: app.startedTime ?? 0,
      ...(app.finishedTime && { finishedTime: app.finishedTime }),
      elapsedMs: app.elapsedTime ?? 0,
      // An ended application has -1.
      allocatedMb: Math.max(app.allocatedMB ?? 0, 0),
      ...(app.allocatedVCores && app.allocatedVCores > 0 && { allocatedVcores: app.allocatedVCores }),
      ...(app.appNodeLabelExpression && { nodeLabel: app.appNodeLabelExpression }),
      ...(app.trackingUrl && { trackingUrl: app.trackingUrl }),
      ...(app.amRPCAddress && { masterAddress: app.amRPCAddress }),
      ...(container && app.amHostHttpAddress && { masterContainer: { id: container, node: app.amHostHttpAddress } }),
    };
  });

export const appReply = z.object({ app: report });
export const appsReply = z.object({ apps: listOf('app', report) });

export const infoReply = z.object({
  clusterInfo: z.object({
    id: numeric,
    hadoopVersion: text,
    haState: maybe(z.string()),
    rmStateStoreName: maybe(z.string()),
  }),
});

/** Hadoop 3.5 leaves out the wrapper. */
export const userReply = z
  .object({ requestedUser: maybe(text), clusterUserInfo: maybe(z.object({ requestedUser: text })) })
  .transform(({ requestedUser, clusterUserInfo }) => requestedUser ?? clusterUserInfo?.requestedUser);

export const metricsReply = z
  .object({
    clusterMetrics: z.object({
      activeNodes: numeric,
      totalMB: numeric,
      totalVirtualCores: numeric,
      availableMB: numeric,
      availableVirtualCores: numeric,
    }),
  })
  .transform(
    ({ clusterMetrics: metrics }): ClusterSize => ({
      nodes: metrics.activeNodes,
      total: { memoryMb: metrics.totalMB, vcores: metrics.totalVirtualCores },
      available: { memoryMb: Math.max(metrics.availableMB, 0), vcores: Math.max(metrics.availableVirtualCores, 0) },
    }),
  );

export const newApplicationReply = z
  .object({
    'application-id': z.string().regex(/^application_\d+_\d+$/),
    'maximum-resource-capability': z.object({ memory: numeric, vCores: numeric }),
  })
  .transform(({ 'application-id': id, 'maximum-resource-capability': { memory, vCores } }) => ({
    id,
    maximum: { memoryMb: memory, vcores: vCores },
  }));

export const attemptsReply = z.object({ appAttempts: listOf('appAttempt', z.object({ id: numeric })) });

const container = z
  .object({ containerId: z.string(), nodeHttpAddress: address })
  .transform(({ containerId, nodeHttpAddress }): Container => ({ id: containerId, node: nodeHttpAddress }));

/** Whether the list has a root element depends on the version. */
export const containersReply = z
  .object({ containers: listOf('container', container).optional(), container: repeated(container) })
  .transform((reply) => reply.containers ?? reply.container);

export const nodesReply = z.object({
  nodes: listOf('node', z.object({ nodeHTTPAddress: maybe(address), state: maybe(text) })),
});

const nodeSize = z.object({
  nodeLabels: repeated(text),
  usedMemoryMB: numeric,
  availMemoryMB: numeric,
  usedVirtualCores: numeric,
  availableVirtualCores: numeric,
});

/** The cluster's metrics leave labelled nodes out, so their size is added up from the list of nodes. */
export const partitionReply = (label: string): z.ZodType<ClusterSize> =>
  z.object({ nodes: listOf('node', nodeSize) }).transform((reply) => {
    const nodes = reply.nodes.filter(({ nodeLabels }) => nodeLabels.includes(label));
    const sum = (field: Exclude<keyof z.output<typeof nodeSize>, 'nodeLabels'>): number =>
      nodes.reduce((total, node) => total + node[field], 0);
    const [memoryMb, vcores] = [sum('availMemoryMB'), sum('availableVirtualCores')];
    return {
      nodes: nodes.length,
      total: { memoryMb: memoryMb + sum('usedMemoryMB'), vcores: vcores + sum('usedVirtualCores') },
      available: { memoryMb: Math.max(memoryMb, 0), vcores: Math.max(vcores, 0) },
    };
  });
