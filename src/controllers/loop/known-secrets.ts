/** The secrets that a resource's programs may repeat. The operator, self-service and the commands all mask with this. */
import type { Namespaced } from '../../api/resource.ts';
import type { YarnCluster } from '../../api/yarn-cluster.ts';
import { flatten, holdsCredential } from '../../flink/settings.ts';
import type { Data } from '../../kube/store.ts';
import { secretVersionOf, secretVersionsOf } from '../../launch/inputs.ts';
import { type References, textOf } from '../../launch/references.ts';
import { secretsOf, type SecretUse, type SpecWithSecrets, spellingsOf } from '../../launch/secrets.ts';
import type { Host } from '../../ledger/host.ts';
import {
  blankLedger,
  decodeHosting,
  type HostingLedger,
  type StoredHosting,
  workFolder,
} from '../../ledger/hosting.ts';
import { MASK, Mask } from '../../runtime/mask.ts';
import { unlessRefused } from '../../runtime/problem.ts';

type Spec = SpecWithSecrets & { cluster?: string; session?: { name?: string; applicationId?: string } };

/** The part of the stored ledger that jobs and sessions share. Blank for any other. */
export function storedLedgerOf({ status }: Namespaced): HostingLedger {
  const stored = (status as { ledger?: Partial<StoredHosting> } | undefined)?.ledger;
  const isHosting = Array.isArray(stored?.hosts) && Array.isArray(stored.homes) && stored.revisions;
  return isHosting ? decodeHosting(stored as StoredHosting) : blankLedger('');
}

/** The spec, and those that older runs may still be working from. */
export const specsOf = (resource: Namespaced): Spec[] =>
  [resource, ...Object.values(storedLedgerOf(resource).revisions)].flatMap(
    (each) => (each as { spec?: Spec }).spec ?? [],
  );

export const namesSecrets = (resource: Namespaced): boolean =>
  specsOf(resource).some((spec) => secretsOf(spec).length > 0);

/** Where its FingerprintFolders are: in its current state folder, which comes first, and in former ones on the given clusters. */
export function fingerprintPlacesOf(resource: Namespaced, clusters: string[]): { cluster: string; uri: string }[] {
  const ledger = storedLedgerOf(resource);
  return ledger.stateFolders
    .filter(({ cluster }, n) => n === 0 || clusters.includes(cluster))
    .map((stateFolder) => ({ cluster: stateFolder.cluster, uri: `${workFolder(ledger, stateFolder)}/secrets` }));
}

/** What follows the class of an exception, or is quoted from a log, is the program's own words. */
const PROGRAMS_WORDS = /((?:Exception|Error|Throwable): |log says:\n)[^]*/;

export const withoutProgramsWords = (text: string): string => text.replace(PROGRAMS_WORDS, `$1${MASK}`);

const lostLine = (app: string): string => `lost ${app}`;

/** Settings that cannot be read are refused, so no application has them. */
function credentialsIn(configuration: Record<string, unknown> | undefined): string[] {
  try {
    return Object.entries(flatten(configuration)).flatMap(([key, value]) => (holdsCredential(key) ? value : []));
  } catch (error) {
    return unlessRefused(error) ?? [];
  }
}

/**
 * It knows lines, which is also what a FingerprintFolder stores: the fingerprint of one spelling of a value, the version
 * of a Secret whose values are among those, or an application that had values which are not.
 */
export class KnownSecrets {
  readonly #references: References;
  readonly #mask: Mask;
  readonly #lines = new Set<string>();
  /** By the name of a Secret. */
  readonly #uses = new Map<string, SecretUse[]>();
  readonly #noted = new Map<string, Set<string>>();
  readonly #clusters = new WeakSet<YarnCluster['spec']>();

  constructor(references: References) {
    this.#references = references;
    this.#mask = new Mask(references.namespace);
  }

  get isEmpty(): boolean {
    return this.#mask.isEmpty;
  }

  mask(text: string): string {
    return this.#mask.apply(text);
  }

  take(lines: Iterable<string>): void {
    for (const line of lines) {
      this.#lines.add(line);
      this.#mask.add(line);
    }
  }

  /** Reads each Secret that the resources name, once. One that may not be read is passed over. */
  async learn(resources: Namespaced[]): Promise<void> {
    for (const use of resources.flatMap(specsOf).flatMap(secretsOf)) {
      const uses = this.#uses.get(use.name) ?? [];
      if (uses.some(({ key }) => key === use.key)) continue;
      const data = await this.#references.read('Secret', use.name).catch(unlessRefused);
      this.#uses.set(use.name, [...(this.#uses.get(use.name) ?? []), use]);
      this.note(use.name, data);
    }
  }

  /** A YarnCluster gives settings such as `s3.access-key` to jobs whose owners may not read it. */
  learnInherited({ spec }: YarnCluster): void {
    if (this.#clusters.has(spec)) return;
    this.#clusters.add(spec);
    const { namespace } = this.#references;
    const tenants = spec.tenants.filter(({ namespaces }) => namespaces.includes(namespace) || namespaces.includes('*'));
    const values = [spec, ...tenants.slice(0, 1)].flatMap((each) => credentialsIn(each.flinkConfiguration));
    this.take(values.flatMap((value) => this.#fingerprintsOf(value, false)));
  }

  /** Takes in a version of a Secret, and gives the lines of all its versions that have been noted. */
  note(name: string, data: Data | undefined): string[] {
    if (!data) return [];
    const fingerprints = (this.#uses.get(name) ?? []).flatMap(({ key }) =>
      Object.entries(data.entries)
        .filter(([each]) => key === undefined || each === key)
        .flatMap(([, content]) => this.#fingerprintsOf(textOf(content), key === undefined)),
    );
    const lines = new Set([...(this.#noted.get(name) ?? []), secretVersionOf(name, data.version), ...fingerprints]);
    this.#noted.set(name, lines);
    this.take(lines);
    return [...lines];
  }

  /** Whether the host was launched with a version of a Secret whose values are not known. */
  lacksSecretsOf({ origin }: Host): boolean {
    return secretVersionsOf(origin?.inputs).some((version) => !this.#lines.has(version));
  }

  /** The lines that keep `lacksSecretsOf` for the time when the ledger no longer has these hosts. */
  lossesAmong(hosts: Host[]): string[] {
    return hosts.filter((host) => this.lacksSecretsOf(host)).map(({ app }) => lostLine(app));
  }

  hasLostSecretsOf(app: string): boolean {
    return this.#lines.has(lostLine(app));
  }

  #fingerprintsOf(value: string, isVariable: boolean): string[] {
    return spellingsOf(value, isVariable).map((spelling) => this.#mask.fingerprintOf(spelling));
  }
}
