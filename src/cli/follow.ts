/** Asking the operator for something, and following its answer. */
import { millisOf } from '../api/fields.ts';
import { type FlinkJob, flinkJobKind } from '../api/flink-job.ts';
import type { Kind } from '../api/kind.ts';
import { isObserved, type Reported, UNOBSERVED } from '../inspect/summary.ts';
import { conditionOf } from '../kube/conditions.ts';
import { MINUTE, SECOND, sleep, systemClock as clock } from '../runtime/clock.ts';
import { Refused, Unreachable } from '../runtime/problem.ts';
import { type KubeOptions, Kubernetes } from '../access/kubernetes.ts';
import { span } from '../runtime/words.ts';
import { harmless, print, remark } from './terminal.ts';

export interface ActionOptions extends KubeOptions {
  wait: boolean;
  timeout: string;
}

function stateOf(resource: Reported, waited: number): string | undefined {
  const ready = conditionOf(resource, 'Ready');
  if (!isObserved(resource)) return waited > 5 * SECOND ? UNOBSERVED : undefined;
  return ready && harmless(`${ready.reason}: ${ready.message}`);
}

interface Goal<R> {
  timeout?: string;
  until?: 'Ready' | 'Complete';
  /** Whether Ready will do for a resource that would never be Complete. */
  settlesForReady?: (resource: R) => boolean;
}

/** Prints each step until the resource has the condition, and fails if it stalls. */
export async function follow<R extends Reported>(
  kube: Kubernetes,
  kind: Kind,
  from: R,
  { timeout, until = 'Ready', settlesForReady }: Goal<R>,
): Promise<R> {
  const { name, uid } = from.metadata;
  const began = clock.now();
  let shown: string | undefined;
  for (let resource = from; ; ) {
    const waited = clock.now() - began;
    const state = stateOf(resource, waited);
    const holds = (type: string): boolean => isObserved(resource) && conditionOf(resource, type)?.status === 'True';
    if (holds(until) || (holds('Ready') && settlesForReady?.(resource))) return resource;
    if (holds('Stalled')) throw new Refused('Stalled', `${kind.kind} ${name} is stalled. ${state}`);
    if (state && state !== shown) remark(`${span(waited).padStart(5)}  ${state}`);
    shown = state;
    if (timeout !== undefined && waited >= millisOf(timeout)) {
      const advice = `The request stands: follow it with \`kubectl get ${kind.plural} ${name} -n ${kube.namespace} -w\`.`;
      throw new Refused('TimedOut', `${kind.kind} ${name} was not ${until.toLowerCase()} within ${timeout}. ${advice}`);
    }
    await sleep(clock, waited < MINUTE ? SECOND / 2 : 2 * SECOND);
    resource = await kube.send<R>(kind, name).catch((error: unknown) => {
      if (error instanceof Unreachable) return resource;
      throw error;
    });
    if (resource.metadata.uid !== uid) throw new Refused('Replaced', `${kind.kind} ${name} was deleted meanwhile.`);
  }
}

/** Asks for a change of the spec, and prints the operator's last word on it. */
export async function change(
  ask: (kube: Kubernetes, job: FlinkJob) => Promise<FlinkJob>,
  reference: string,
  options: ActionOptions,
): Promise<void> {
  const kube = new Kubernetes(options);
  const changed = await ask(kube, await kube.job(reference));
  if (!options.wait)
    return print(`Asked. Follow it with \`flink-yarn status ${changed.metadata.name} -n ${kube.namespace}\`.`);
  const settled = await follow(kube, flinkJobKind, changed, options);
  const from = settled.status?.phase === 'Running' && settled.status.job?.restoredFrom;
  print(harmless(`${conditionOf(settled, 'Ready')?.message}${from ? ` It started from ${from}.` : ''}`));
}
