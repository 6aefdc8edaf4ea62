import assert from 'node:assert/strict';
import { thinOut } from '../../../src/snapshots/unreferenced.ts';

describe('pruning beside a kept snapshot that is out of reach', () => {
  const [folder, path] = [`hdfs://ns/checkpoints/${'a'.repeat(32)}`, 'gs://elsewhere/chk-1'];
  const file = { name: '0a1b2c3d-0000-4000-8000-00000000000f', isFolder: false };
  const clients = {
    hdfs: { qualify: (uri) => (uri.startsWith('hdfs:') ? uri : undefined), list: async () => [file] },
    objects: { qualify: () => undefined },
  };

  it("removes nothing if it is the job's own", async () => {
    assert.deepEqual(await thinOut(clients, [folder], { snapshots: [{ kind: 'checkpoint', path }] }), []);
  });

  it('is not held up for ever by one that the spec names', async () => {
    assert.deepEqual(await thinOut(clients, [folder], { snapshots: [{ kind: 'named', path }] }), [folder]);
  });
});

describe('pruning beside a kept savepoint', () => {
  it("takes its run's checkpoints, and leaves its own files", async () => {
    const [run, file] = ['a'.repeat(32), '0a1b2c3d-0000-4000-8000-00000000000f'];
    const [checkpoints, stops] = ['checkpoints', 'savepoints'].map((name) => `hdfs://ns/${name}/${run}`);
    const hdfs = {
      qualify: (uri) => uri,
      list: async (uri) => (uri === stops ? [{ name: `savepoint-1/${file}`, isFolder: false }] : []),
      open: async () => [Buffer.from(`${stops}/savepoint-1/an-inline-handle`)],
      remove: (uri) => assert.fail(`${uri} is removed`),
    };
    const snapshots = [{ kind: 'savepoint', path: `${stops}/savepoint-1` }];
    assert.deepEqual(await thinOut({ hdfs }, [checkpoints, stops], { snapshots }), [checkpoints]);
  });

  it('leaves its files too if a person names its metadata through a mount table', async () => {
    const stops = `hdfs://ns/savepoints/${'a'.repeat(32)}`;
    const hdfs = {
      qualify: (uri) => (uri.startsWith('hdfs://ns/') ? uri : undefined),
      list: async () => [{ name: 'savepoint-1/0a1b2c3d-0000-4000-8000-00000000000f', isFolder: false }],
      status: async (uri) => (uri === `${stops}/savepoint-1/_metadata` ? { size: 1 } : undefined),
      remove: (uri) => assert.fail(`${uri} is removed`),
    };
    const snapshots = [{ kind: 'named', path: `viewfs://all/backups/${'a'.repeat(32)}/savepoint-1/_metadata` }];
    assert.deepEqual(await thinOut({ hdfs, objects: hdfs }, [stops], { snapshots }), []);
  });
});

describe('pruning beside a kept checkpoint', () => {
  const [folder, live] = ['a', 'b'].map((digit) => `hdfs://ns/checkpoints/${digit.repeat(32)}`);
  const removedBeside = async (metadata, kept) => {
    const hdfs = {
      qualify: (uri) => uri,
      list: async (uri) => (uri === live ? [{ name: 'chk-1', isFolder: true }] : []),
      open: async () => [...metadata].map((byte) => Buffer.from([byte])),
    };
    return thinOut({ hdfs }, [folder], kept);
  };
  for (const [which, kept] of Object.entries({
    'that a run started from': { snapshots: [{ kind: 'checkpoint', path: `${live}/chk-1` }] },
    'of the live run': { snapshots: [], checkpointsIn: live },
  })) {
    it(`${which} goes on only if its metadata is in a format of Flink's that we know`, async () => {
      const unknown = ['', '4960', '4960672d', '4960672d00000007', '4960672d00000000', '9f31c20700000004'];
      for (const hex of unknown) assert.deepEqual(await removedBeside(Buffer.from(hex, 'hex'), kept), [], hex);
      for (const hex of ['4960672d00000004', '4960672d00000006'])
        assert.deepEqual(await removedBeside(Buffer.from(hex, 'hex'), kept), [folder], hex);
    });
  }
});
