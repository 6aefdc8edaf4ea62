/** Helm can create a YarnCluster only if its CRD comes from a `crds` folder, and never upgrades those. So the operator does. */
import { crdOf } from '../api/crds.ts';
import { GROUP } from '../api/resource.ts';
import { yarnClusterKind } from '../api/yarn-cluster.ts';
import type { ApiServer } from '../kube/api-server.ts';
import type { Log } from '../runtime/log.ts';
import { messageOf } from '../runtime/problem.ts';

const PATH = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${yarnClusterKind.plural}.${GROUP}`;

/** The operator works with an older CRD too, so a failure stops nothing. */
export async function updateClusterCrd({ api, log }: { api: ApiServer; log: Log }): Promise<void> {
  await api
    .send({ method: 'PATCH', path: PATH, body: { spec: crdOf(yarnClusterKind).spec } })
    .catch((error: unknown) => log.warn('CRD of YarnCluster not updated', { error: messageOf(error) }));
}
