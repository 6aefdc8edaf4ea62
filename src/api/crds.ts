import { stringify } from 'yaml';
import { z } from 'zod';
import { FREE_FORM } from './fields.ts';
import { flinkBlueGreenJobKind } from './flink-blue-green-job.ts';
import { flinkJobKind } from './flink-job.ts';
import { flinkRolloutKind } from './flink-rollout.ts';
import { flinkSavepointKind } from './flink-savepoint.ts';
import { flinkSessionKind } from './flink-session.ts';
import type { Kind } from './kind.ts';
import { GROUP, VERSION } from './resource.ts';
import { yarnClusterKind } from './yarn-cluster.ts';

export const KINDS = [
  yarnClusterKind,
  flinkSessionKind,
  flinkJobKind,
  flinkBlueGreenJobKind,
  flinkSavepointKind,
  flinkRolloutKind,
];

/** Removes what Kubernetes refuses in a structural schema, and the bounds that zod gives every integer. */
function makeStructural({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (jsonSchema[FREE_FORM] || jsonSchema['x-kubernetes-int-or-string']) {
    delete jsonSchema.anyOf;
    delete jsonSchema.additionalProperties;
  }
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
}

export function schemaOf({ description, spec, status }: Kind): z.core.JSONSchema.BaseSchema {
  const resource = z.object({
    spec: spec.describe('What is wanted.'),
    // Without this default, Flux and kstatus take a resource that has no status yet for a healthy one.
    status: status.default({ observedGeneration: -1 }).describe('What the operator has observed.'),
  });
  return z.toJSONSchema(resource.describe(description), {
    target: 'openapi-3.0',
    io: 'input',
    override: makeStructural,
  });
}

const KEEP = { 'helm.sh/resource-policy': 'keep', 'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false' };

export const crdOf = (kind: Kind): Record<string, unknown> => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  // Deleting a CRD would delete every resource of its kind.
  metadata: { name: `${kind.plural}.${GROUP}`, annotations: KEEP },
  spec: {
    group: GROUP,
    scope: kind.scope,
    names: {
      kind: kind.kind,
      plural: kind.plural,
      singular: kind.kind.toLowerCase(),
      shortNames: kind.shortNames,
      categories: ['flinkyarn'],
    },
    versions: [
      {
        name: VERSION,
        served: true,
        storage: true,
        subresources: { status: {}, scale: kind.scale },
        additionalPrinterColumns: kind.columns,
        schema: { openAPIV3Schema: schemaOf(kind) },
      },
    ],
  },
});

/** The content of crds/, by file name. Joined together, the files make one YAML stream. */
export const crdFiles = (): Record<string, string> =>
  Object.fromEntries(
    KINDS.map((kind) => [
      `${kind.plural}.yaml`,
      `---\n# Generated from src/api by \`make crds\`.\n${stringify(crdOf(kind), { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 })}`,
    ]),
  );
