import { scriptWith } from './models/program.ts';
import { patched, User } from './user.ts';

const LANGUAGES = ['jarURI', 'python', 'sql'];
const RUNTIME_MODE = 'execution.runtime-mode';

/** A user whose edits come in any order. Each takes out of the manifest what the CRD would not accept beside it. */
export class RandomUser extends User {
  #earlier = new Map();

  job(name, patch = {}, options) {
    const before = this.manifestOf(name);
    this.#earlier.set(name, before ? this.earlierManifests(name) : []);
    const next = patched(before, patch);
    const language = LANGUAGES.find((each) => patch.job?.[each]);
    const others = LANGUAGES.filter((each) => language && each !== language && before?.job[each]);
    const job = { ...Object.fromEntries(others.map((each) => [each, null])), ...patch.job };
    // Only a bounded program is multi-part or a batch job, so a new program is neither unless it says so.
    const isNew = options !== undefined || 'upgradeMode' in job || 'savepointRedeployNonce' in job;
    const excludesMultiPart = isNew || next.mode !== 'application' || next.autoscaler;
    const endsMultiPart = before?.job.multiPart && !job.multiPart && excludesMultiPart;
    const endsBatch = isNew && before?.flinkConfiguration?.[RUNTIME_MODE];
    const whole = {
      ...patch,
      ...(endsBatch && { flinkConfiguration: { [RUNTIME_MODE]: null, ...patch.flinkConfiguration } }),
      job: { ...job, ...(endsMultiPart && { multiPart: null }) },
    };
    return super.job(name, whole, options ?? (endsMultiPart ? [] : undefined));
  }

  revert(name, spec) {
    this.#earlier.set(name, this.earlierManifests(name));
    return super.revert(name, spec);
  }

  programWith(args, name, patch) {
    return patched(this.manifestOf(name), patch).job.sql ? { args: null, sql: { script: scriptWith(args) } } : { args };
  }

  /** Each manifest that the FlinkJob has had since it was created. */
  earlierManifests(name) {
    return [...new Set([...(this.#earlier.get(name) ?? []), this.manifestOf(name)])];
  }
}
