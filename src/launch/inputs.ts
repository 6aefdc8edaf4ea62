/** What a host takes from outside its spec. None of it restarts anything when it changes, so it is noted and compared. */
import { millisOf } from '../api/fields.ts';
import type { HostSpec } from '../api/host-spec.ts';
import type { SqlSpec } from '../api/programs.ts';
import { hasSaltedDigest } from '../flink/settings.ts';
import type { Inputs } from '../ledger/host.ts';
import type { Stored } from '../ledger/revision.ts';
import { digest } from '../runtime/ids.ts';
import { takeoverAfterOf } from './lease.ts';
import type { References } from './references.ts';
import { secretsOf } from './secrets.ts';
import { declaredSettings, inheritedSettings } from './settings.ts';
import type { TenantClients } from './tenant-clients.ts';

type Digests = Inputs['digests'];
type Spec = HostSpec & { program?: { sql?: SqlSpec } };

const short = (value: unknown): string => digest(value).slice(0, 8);

/** A script with secret variables keeps our own logging, which masks them. */
export const inheritedLogging = ({ cluster, tenant }: TenantClients, { program }: Spec): Record<string, string> =>
  program?.sql?.variablesFrom?.length ? {} : { ...cluster.spec.logConfiguration, ...tenant.logConfiguration };

/** Every pass of every job asks. A tenant is a new object in each version of its YarnCluster. */
const ofTenants = new WeakMap<TenantClients['tenant'], [key: string, digest: string][]>();

function settingsOf(clients: TenantClients, spec: Spec): [string, string][] {
  const all =
    ofTenants.get(clients.tenant) ??
    Object.entries(inheritedSettings(clients)).map(([key, value]): [string, string] => [
      key,
      // Whoever may read the status must not be able to try guesses at a password.
      short(hasSaltedDigest(key) ? [clients.ownerId, value] : value),
    ]);
  ofTenants.set(clients.tenant, all);
  const own = [...Object.keys(declaredSettings(spec)), ...(spec.flinkConfigurationFrom ?? []).map(({ key }) => key)];
  return all.filter(([key]) => !own.includes(key));
}

/** The Secrets and ConfigMaps that are read at each launch. A file that has been copied is not. */
function referredTo(spec: Spec, copies: Record<string, Stored>): [kind: 'Secret' | 'ConfigMap', name: string][] {
  const files = (spec.files ?? []).filter(({ name }) => !Object.hasOwn(copies, name));
  const secrets = secretsOf({ ...spec, files }).map(({ name }) => name);
  const maps = files.flatMap(({ configMapKeyRef }) => configMapKeyRef?.name ?? []);
  return [
    ...[...new Set(secrets)].map((name): ['Secret', string] => ['Secret', name]),
    ...[...new Set(maps)].map((name): ['ConfigMap', string] => ['ConfigMap', name]),
  ];
}

/** The versions of those that exist. */
export async function digestReferences(
  references: References,
  { spec, files }: { spec: Spec; files: Record<string, Stored> },
): Promise<Digests> {
  const found = await Promise.all(
    referredTo(spec, files).map(async ([kind, name]) => {
      const data = await references.read(kind, name);
      return data ? [[`${kind} ${name}`, short(data.version)]] : [];
    }),
  );
  return Object.fromEntries(found.flat()) as Digests;
}

/** All but the distribution. It asks Kubernetes for each Secret and ConfigMap of the spec, and nobody else. */
export async function digestInputs(
  clients: TenantClients,
  references: References,
  { spec, files }: { spec: Spec; files: Record<string, Stored> },
): Promise<Digests> {
  const { tenant, kerberos, restTls } = clients;
  const logging = Object.entries(inheritedLogging(clients, spec)).filter(([name]) => !spec.logConfiguration?.[name]);
  const takeoverAfter = takeoverAfterOf(clients, spec);
  const others = [
    ...logging.map(([name, content]) => [`logConfiguration ${name}`, content]),
    ['the keytab', kerberos?.version],
    ['the key of the REST port', restTls?.version],
    ['the lease', takeoverAfter === 'never' ? undefined : millisOf(takeoverAfter ?? '')],
    ['the default queue', spec.yarn?.queue === undefined ? tenant.queues?.[0] : undefined],
  ];
  return Object.fromEntries([
    ...settingsOf(clients, spec),
    ...Object.entries(await digestReferences(references, { spec, files })),
    ...others.flatMap(([name, value]) => (value === undefined ? [] : [[name, short(value)]])),
  ]) as Digests;
}

/** Names one version of a Secret, as `secretVersionsOf` does. */
export const secretVersionOf = (name: string, version: string): string => `Secret ${name} ${short(version)}`;

/** The versions of the Secrets that a host was launched with. */
export const secretVersionsOf = (inputs: Inputs | undefined): string[] =>
  Object.entries(inputs?.digests ?? {}).flatMap(([name, had]) => (name.startsWith('Secret ') ? `${name} ${had}` : []));

/** Whether one can change without an edit of the YarnCluster. */
export const hasLiveInputs = ({ digests }: Inputs): boolean =>
  Object.keys(digests).some((name) => /^(Secret|ConfigMap|the key)/.test(name));

export const differingInputs = (had: Digests, now: Digests): string[] =>
  Object.keys({ ...had, ...now })
    .filter((name) => had[name] !== now[name])
    .sort();
