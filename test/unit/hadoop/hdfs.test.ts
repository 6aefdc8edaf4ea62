import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { httpClient } from '../../../src/runtime/http.ts';
import { Refused } from '../../../src/runtime/problem.ts';
import { closedPort, localServers } from '../local-servers.ts';
import { connect, json, raise, urlOf } from './servers.ts';

describe('the HDFS client', () => {
  const serve = localServers();

  /** Two NameNodes and a DataNode. `faults[op]` runs before an operation, and replaces it by returning a truthy value. */
  async function cluster() {
    const files = new Map();
    const model = { files, active: 0, faults: {} };
    const rename = (from, to) => files.has(from) && !files.has(to) && files.set(to, files.get(from)).delete(from);
    const dataNode = await serve(async (request, response) => {
      const path = urlOf(request).pathname;
      if (request.method === 'GET') return response.end(files.get(path));
      files.set(path, '');
      if (model.faults.WRITE?.(response, path)) return;
      files.set(path, await text(request).catch(() => 'truncated'));
      response.writeHead(201).end();
    });
    const nameNode = (index) =>
      serve((request, response) => {
        const { pathname: path, searchParams: query } = urlOf(request);
        const [op, destination] = [query.get('op'), query.get('destination')];
        if (index !== model.active) return raise(response, 403, 'StandbyException');
        if (model.faults[op]?.(response, path, () => rename(path, destination))) return;
        if (op === 'RENAME') return json(response, { boolean: rename(path, destination) });
        if (op === 'DELETE') return json(response, { boolean: files.delete(path) });
        if (op !== 'CREATE' && !files.has(path)) return raise(response, 404, 'FileNotFoundException');
        if (op !== 'GETFILESTATUS')
          return response.writeHead(307, { Location: `${model.dataNodeUrl}${path}?delegation=hush` }).end();
        json(response, {
          FileStatus: { type: 'FILE', length: files.get(path).length, modificationTime: 1, permission: '600' },
        });
      });
    const nameNodes = [await nameNode(0), await nameNode(1)];
    const urls = nameNodes.map(({ url }) => url);
    return Object.assign(model, {
      urls,
      servers: [dataNode, ...nameNodes],
      dataNodeUrl: dataNode.url,
      hdfs: connect(urls).hdfs,
    });
  }

  it('qualifies the spellings of a path, on this cluster only', () => {
    const { hdfs } = connect([]);
    for (const uri of ['/a/b c', 'hdfs:/a/b c', 'hdfs:///a//./b c/', 'HDFS://NN/a/b c', 'hdfs://nn:8020/a/b c']) {
      assert.equal(hdfs.qualify(uri), 'hdfs://nn:8020/a/b c');
    }
    for (const uri of ['', 'a', 'hdfs:a', 'hdfs://other/a', 'hdfs://nn:9000/a', 's3://nn/a', 'file:///a']) {
      assert.equal(hdfs.qualify(uri), undefined);
    }
  });

  it('refuses ".." and foreign file systems without asking', async () => {
    for (const uri of ['/a/../b', '/a\n', 'hdfs://other/a']) {
      await assert.rejects(connect([]).hdfs.remove(uri), { reason: 'InvalidPath' });
    }
  });

  for (const active of [0, 1]) {
    it(`finishes an upload during which NameNode ${active} becomes the standby`, async () => {
      const model = Object.assign(await cluster(), { active });
      model.faults.WRITE = (response) => {
        Object.assign(model, { active: 1 - active, faults: {} });
        return raise(response, 403, 'StandbyException');
      };
      assert.equal(await model.hdfs.create('/f', 'whole'), true);
      assert.deepEqual([...model.files], [['/f', 'whole']]);
    });
  }

  for (const [says, status, beans] of [
    ['that it is an Observer', 200, [{ State: 'observer' }]],
    ['nothing of its state, because of a fault', 500, []],
    ['nothing of its state, because it is busy', 429, []],
  ]) {
    it(`reads nothing from a NameNode that says ${says}`, async () => {
      const { urls, files } = await cluster();
      files.set('/webhdfs/v1/newest', 'whole');
      const lagging = await serve((request, response) =>
        urlOf(request).pathname === '/jmx'
          ? json(response, { beans }, status)
          : raise(response, 404, 'FileNotFoundException'),
      );
      const { hdfs } = connect([lagging.url, urls[0]].map((url) => `${url}/webhdfs/v1`));
      assert.equal((await hdfs.status('/newest'))?.size, 5);
    });
  }

  it('publishes an urgent file once it is whole, although the DataNode has not closed it', async () => {
    const { hdfs, files, faults } = await cluster();
    let looks = 0;
    faults.WRITE = () => true;
    faults.GETFILESTATUS = (_response, path) => {
      if (files.has(path) && ++looks === 2) files.set(path, 'whole');
    };
    assert.equal(await hdfs.createAtOnce('/f', 'whole'), true);
    assert.deepEqual([...files], [['/f', 'whole']]);
  });

  it('passes over a NameNode that hangs', async () => {
    const [model, hung] = [await cluster(), await serve(() => {})];
    assert.equal(await connect([hung.url, ...model.urls], { timeout: 500 }).hdfs.create('/f', 'whole'), true);
    assert.equal(hung.requests.length, 1);
  });

  it('names a DataNode that it cannot reach, and not its token', async () => {
    const model = Object.assign(await cluster(), { dataNodeUrl: await closedPort() });
    const [dataNode, standby] = [model.dataNodeUrl, model.urls[1]].map((url) => new URL(url).host);
    await assert.rejects(model.hdfs.create('/f', 'x'), {
      reason: 'HdfsUnreachable',
      message: `The DataNode at ${dataNode} refuses connections. The NameNode at ${standby} is a standby`,
    });
  });

  it('leaves nothing when the source fails', async () => {
    const { hdfs, files, faults } = await cluster();
    const writing = new Promise((resolve) => {
      faults.WRITE = () => (resolve(), true);
    });
    const failure = new Refused('ChecksumMismatch', 'other bytes');
    async function* bytes() {
      yield Buffer.from('a');
      await writing;
      throw failure;
    }
    await assert.rejects(hdfs.create('/f', { size: 2, open: async () => bytes() }), (error) => error === failure);
    assert.deepEqual([...files], []);
  });

  it('knows the file for its own when the reply to its rename was lost', async () => {
    const model = await cluster();
    model.faults.RENAME = (response, _, rename) => {
      rename();
      Object.assign(model, { active: 1, faults: {} });
      return response.destroy();
    };
    assert.equal(await model.hdfs.create('/f', 'ours'), true);
    assert.deepEqual([...model.files], [['/f', 'ours']]);
  });

  for (const swept of [false, true]) {
    it(`loses to a rival that was quicker${swept ? ' and removed its draft' : ''}`, async () => {
      const { hdfs, files, faults } = await cluster();
      faults.RENAME = (_, draft) => {
        files.set('/f', 'them');
        if (swept) files.delete(draft);
      };
      assert.equal(await hdfs.create('/f', 'ours'), false);
      assert.deepEqual([...files], [['/f', 'them']]);
    });
  }

  it('does not say that a file exists when its folder vanished under it', async () => {
    const { hdfs, files, faults } = await cluster();
    faults.RENAME = () => files.clear();
    await assert.rejects(hdfs.create('/a/f', 'x'), /removed while it was being created/);
  });

  it('tells a refusal from safe mode, in words that do not vary', async () => {
    const { hdfs, faults } = await cluster();
    faults.WRITE = (response, draft) =>
      raise(response, 403, 'AccessControlException', `Permission denied: ${draft}\n\tat org.`);
    await assert.rejects(hdfs.create('/f', 'x'), { reason: 'HdfsAccessDenied', message: /Permission denied: \/f$/ });
    faults.WRITE = (response) =>
      raise(response, 403, 'RetriableException', 'Name node is in safe mode. Off in 7 seconds.');
    await assert.rejects(hdfs.create('/f', 'x'), { reason: 'HdfsUnreachable', message: /HDFS is in safe mode\. The/ });
  });

  it("does not take a gateway's 404 for a missing file", async () => {
    const { url } = await serve((_, response) => response.writeHead(404).end('<html/>'));
    await assert.rejects(connect([url]).hdfs.status('/f'), { reason: 'HdfsUnreachable' });
  });

  it('makes every call as its own tenant, also after a redirect', async () => {
    const { urls, servers } = await cluster();
    const http = httpClient();
    const work = async (user) => {
      const { hdfs } = connect(urls, { user, http });
      await hdfs.create(`/${user}/f`, user);
      assert.equal(await hdfs.readText(`/${user}/f`, 100), user);
    };
    await Promise.all(['orders', 'billing'].map(work));
    for (const url of servers.flatMap(({ requests }) => requests.map(urlOf))) {
      assert.deepEqual(url.searchParams.getAll('user.name'), [url.pathname.split('/')[1]]);
    }
  });

  it('lists page by page', async () => {
    const { hdfs, faults } = await cluster();
    const names = ['a', 'b+ c', 'd'];
    faults.LISTSTATUS_BATCH = (response) => {
      const index = names.indexOf(urlOf(response.req).searchParams.get('startAfter')) + 1;
      const FileStatus = [
        { pathSuffix: names[index], type: 'FILE', length: 0, modificationTime: 1, permission: '644' },
      ];
      return json(response, {
        DirectoryListing: { partialListing: { FileStatuses: { FileStatus } }, remainingEntries: 2 - index },
      });
    };
    assert.deepEqual(
      (await hdfs.list('/')).map(({ name }) => name),
      names,
    );
  });

  it('lists all at once where a Router has no pages', async () => {
    const { hdfs, faults, servers } = await cluster();
    const FileStatus = [{ pathSuffix: 'a', type: 'FILE', length: 0, modificationTime: 1, permission: '644' }];
    faults.LISTSTATUS_BATCH = (response) =>
      raise(response, 400, 'UnsupportedOperationException', 'LISTSTATUS_BATCH is not supported');
    faults.LISTSTATUS = (response, path) => path === '/' && json(response, { FileStatuses: { FileStatus } });
    assert.equal((await hdfs.list('/'))[0].name, 'a');
    assert.equal(await hdfs.list('/missing'), undefined);
    assert.equal(servers[1].requests.length, 3);
  });

  it("takes Ranger's no for a refusal", async () => {
    const { hdfs, faults } = await cluster();
    faults.GETFILESTATUS = (response) => raise(response, 403, 'RangerAccessControlException', 'Permission denied');
    await assert.rejects(hdfs.status('/f'), { reason: 'HdfsAccessDenied', message: /Permission denied/ });
  });

  it('gives up on a folder that has no end', async () => {
    const { hdfs, faults } = await cluster();
    const file = { pathSuffix: 'a', type: 'FILE', length: 0, modificationTime: 1, permission: '644' };
    const partialListing = { FileStatuses: { FileStatus: Array(10_000).fill(file) } };
    faults.LISTSTATUS_BATCH = (response) =>
      json(response, { DirectoryListing: { partialListing, remainingEntries: 1 } });
    await assert.rejects(hdfs.list('/a'), { reason: 'FolderTooLarge', message: /\/a holds more than 100000/ });
  });
});
