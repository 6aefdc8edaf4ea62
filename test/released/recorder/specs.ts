/** The specs whose digests are pinned, as patches to the simulated user's FlinkJob or FlinkSession. */
import { FOLDER, INCREMENTAL, JARS, ON_LAKE, SAVEPOINT } from '../../sim/user.ts';

const HOST = {
  restartNonce: 7,
  flinkVersion: '2.3',
  jobManager: { memory: '2Gi', cpu: 2 },
  taskManager: { memory: '3g', cpu: 2, slots: 4 },
  yarn: { queue: 'default', priority: 3, tags: ['Gold'], viewAcls: { users: ['ann'], groups: ['ops'] } },
  logConfiguration: { 'log4j.properties': 'rootLogger.level = WARN' },
};

const FILES = {
  files: [
    { name: 'extra.jar', uri: JARS.other, as: 'classpath' },
    { name: 'settings', configMapKeyRef: { name: 'code', key: 'settings' } },
    { name: 'password', secretKeyRef: { name: 'keys', key: 'password' } },
  ],
  flinkConfigurationFrom: [{ key: 's3.secret-key', secretKeyRef: { name: 'keys', key: 'password' } }],
};

const OPTIONS = {
  flinkConfiguration: { state: { backend: { type: 'rocksdb' } }, 'parallelism.default': 2, 'pipeline.name': '数据' },
};

const script = { name: 'count.py', configMapKeyRef: { name: 'code', key: 'count.py' } };
const sql = (source) => ({ flinkVersion: '2.3', job: { jarURI: null, args: null, sql: source } });

export const SPECS = {
  flinkjobs: {
    'the least': {},
    'application mode': { mode: 'application' },
    'a session': { session: { name: 'shared' } },
    'a sized host': HOST,
    'a sized application': { ...HOST, mode: 'application', job: { parallelism: 6 } },
    'files and Secrets': FILES,
    'nested options': OPTIONS,
    'high availability': { flinkConfiguration: { 'high-availability.type': 'zookeeper' } },
    'an entry class and arguments': { job: { entryClass: 'jobs.Other', args: ['', 'é "x"'], parallelism: 3 } },
    'a savepoint to start from': {
      job: { initialSavepointPath: SAVEPOINT, savepointRedeployNonce: 2, allowNonRestoredState: true },
    },
    'every policy': {
      job: { upgradeMode: 'last-state', previousState: 'ignore' },
      upgrade: { strategy: 'stop-first', preflight: false, rollback: false, stableTimeout: '1m' },
      restartPolicy: { maxRestarts: 1, window: '1h' },
      savepoints: { formatType: 'canonical', schedule: '0 3 * * *', keep: 2 },
      deletionPolicy: 'cancel',
      activeDeadlineSeconds: 3600,
      ttlSecondsAfterFinished: 60,
    },
    'claimed state and a probation': {
      job: { upgradeMode: 'last-state', claimState: true },
      upgrade: { probation: '1h', preflightOn: 'live' },
      flinkConfiguration: INCREMENTAL,
    },
    'state on S3': { flinkConfiguration: ON_LAKE },
    'a folder of files': { files: [{ name: 'deps', uri: FOLDER, as: 'classpath' }] },
    'the autoscaler': { autoscaler: { mode: 'apply', minParallelism: 2 } },
    'several parts': { job: { multiPart: true, upgradeMode: 'stateless' } },
    Python: { files: [script], job: { jarURI: null, python: { script: 'count.py' } } },
    SQL: sql({ script: 'INSERT INTO b SELECT * FROM a;' }),
    'SQL from a ConfigMap': sql({ configMapKeyRef: { name: 'code', key: 'count.sql' } }),
  },
  flinksessions: { 'the least': {}, 'a sized host': HOST, 'files and Secrets': FILES, 'nested options': OPTIONS },
};
