import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { COUNTER, CountingJob, eventually, isReady, signalDaemon, useSuite } from '../../support/index.ts';
import { enableSelfService, userWith } from '../../support/self-service.ts';
import { useBrowser } from '../../support/browser.ts';

const MARKUP = '<img src=x onerror="window.wasRun=1"><b>bold</b>';

describe('the console, in Chromium', function () {
  this.timeout(300_000);
  const suite = useSuite({ cluster: { flinkRest: { managedTls: true } } });
  const { open, picture } = useBrowser(suite);
  let editor, home, page, job;

  const visit = (hash, on = page) => on.goto(new URL(`/#/${hash}`, on.console.url).href);
  const ofJob = (name = 'orders') => `flinkjobs/${suite.namespace}/${name}`;
  /** Its name gets into an exception, and so into the timeline and the log. */
  const poison = () => join(suite.dir, '<b>bold');
  const region = (name) => page.getByRole('region', { name, exact: true });
  const button = (name, within = page) => within.getByRole('button', { name, exact: true });
  const names = async () =>
    (await page.locator('.fleet .name').allTextContents()).map((name) => name.replace(/.*\//, ''));
  const untilNames = (expected) => eventually(names, (found) => found.join() === expected.join());

  async function confirm(verb) {
    await button(verb).click();
    await button(verb, page.getByRole('dialog')).click();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
  }

  before(async () => {
    await enableSelfService(suite);
    editor = await userWith(suite, 'editor', 'edit');
    page = await open(editor.env);
    home = new URL('/', page.console.url).href;
  });

  describe('the fleet', () => {
    it('says that it is empty, and has no secret in its address', async () => {
      await page.getByText('There is no job or session yet').waitFor();
      assert.equal(page.url(), home);
      await picture('empty', page);
    });

    it('shows new jobs with no reload, and what needs attention first', async () => {
      job = new CountingJob(suite, 'orders');
      await job.create('first', { options: ['--state-mb', '2', '--fail-while', poison()] });
      await suite.applySession('shared', {});
      await suite.applyJob('archive', { job: { jarURI: COUNTER, state: 'suspended' } });
      await suite.applyJob('payments', { job: { jarURI: COUNTER, args: ['--throw', MARKUP] } });
      await suite.kubectl('label', 'flinkjob', 'orders', 'tier=gold', 'kustomize.toolkit.fluxcd.io/name=apps');
      await job.untilCounting('first');
      await suite.untilStalled('payments');
      await suite.until('flinksession', 'shared', isReady);
      await untilNames(['payments', 'orders', 'sharedsession', 'archive']);
      await picture('fleet', page);
    });

    it('searches and filters', async () => {
      const { application, revision } = (await suite.get('flinkjob', 'orders')).status;
      const filters = [
        [() => page.getByLabel('Search').fill('ORD'), ['orders']],
        [() => page.getByLabel('Search').fill(application.id), ['orders']],
        [() => page.getByLabel('Labels').fill('tier = gold'), ['orders']],
        [() => page.getByLabel('Labels').fill('!tier'), ['payments', 'sharedsession', 'archive']],
        [() => page.getByLabel('Phase').selectOption('Suspended'), ['archive']],
        [
          () => page.getByLabel('Flink', { exact: true }).selectOption(revision.distribution),
          ['orders', 'sharedsession'],
        ],
        [() => page.getByRole('button', { name: '1 Stalled' }).click(), ['payments']],
        [() => visit('?queue=another'), []],
        [() => visit('?namespace=another'), []],
      ];
      for (const [apply, expected] of filters) {
        await apply();
        await untilNames(expected);
        await page.getByText('Clear the filters').click();
        await eventually(names, ({ length }) => length === 4);
      }
    });

    it("opens a link in a colleague's console", async () => {
      await page.getByLabel('Labels').fill('tier=gold');
      const theirs = await open(editor.env, [await page.evaluate('location.href')]);
      await theirs.getByText('Showing 1 of 1').waitFor();
      await theirs.close();
    });

    it('can be used with the keyboard alone', async () => {
      await visit('?search=orders');
      await page.reload();
      await untilNames(['orders']);
      const focused = () => page.evaluate('document.activeElement.textContent');
      const tabTo = (words) =>
        eventually(
          () => page.keyboard.press('Tab').then(focused),
          (text) => text.endsWith(words),
          { intervalMs: 1 },
        );
      await tabTo('/orders');
      await page.keyboard.press('Enter');
      await button('Suspend').waitFor();
      await tabTo('Suspend');
      await page.keyboard.press('Enter');
      await eventually(focused, (text) => text === 'Cancel');
      await page.keyboard.press('Escape');
      await page.getByRole('dialog').waitFor({ state: 'detached' });
      assert.equal((await suite.get('flinkjob', 'orders')).spec.job.state, 'running');
    });
  });

  describe("a job's page", () => {
    it('draws the graph with its load, and the plots', async () => {
      await visit(ofJob());
      await eventually(
        () => page.locator('.vertex').allTextContents(),
        (all) => all.length === 2 && all.every((text) => /Busy\d+%Back pressure\d+%/.test(text)),
      );
      assert.equal(await page.locator('.graph polyline').count(), 1);
      await region('Records a second')
        .getByText(/^In [1-9]/)
        .waitFor();
      await region('Checkpoint size').getByText(/MiB/).waitFor();
      await region('Checkpoint time').locator('canvas').waitFor();
      await region('Backlog')
        .getByText(/reports a backlog|Records/)
        .waitFor();
      for (let n = 0; n < 4; n += 1) await page.waitForResponse(/\/live$/);
      await picture('job', page);
    });

    it('keeps the points of its plots while another tab is shown', async () => {
      const tab = (name) => page.getByRole('link', { name, exact: true }).click();
      await tab('Savepoints');
      await page.route(/\/live$/, () => {});
      await tab('Overview');
      await region('Records a second').locator('canvas').waitFor();
      await page.unrouteAll({ behavior: 'ignoreErrors' });
      await page.reload();
    });

    it("keeps a job's exception as text", async () => {
      await visit(ofJob('payments'));
      await region('State').getByText(MARKUP).waitFor();
      assert.equal(await page.locator('main img, main b').count(), 0);
      assert.equal(await page.evaluate('window.wasRun'), undefined);
      await picture('stalled', page);
    });

    it('has a timeline with an upgrade, what it changed, and an incident', async () => {
      // On probation, the incident below could roll it back.
      await job.patch({ upgrade: { probation: '0s' }, flinkConfiguration: { 'pipeline.name': MARKUP } });
      await job.untilCounting('first', ({ revision }) => revision.generation === 2);
      writeFileSync(poison(), '');
      await suite.untilJob('orders', ({ status }) => status.lastIncident);
      rmSync(poison());
      await visit(`${ofJob()}?tab=timeline`);
      await page.getByText('Upgrade, generation 2').waitFor();
      await page.getByText(`flinkConfiguration.pipeline.name: unset → ${JSON.stringify(MARKUP)}`).waitFor();
      await page.locator('.timeline .stalled').first().waitFor();
      await picture('timeline', page);
    });

    it('shows the logs of a run as text, searches them, and follows them', async () => {
      await page
        .getByRole('link', { name: /^Logs of/ })
        .first()
        .click();
      await page.getByLabel('Search').fill('<B>bold');
      await region('Log').locator('mark').first().waitFor();
      assert.equal(await page.locator('main img, main b').count(), 0);
      await page.getByLabel('Search').fill('completed checkpoint');
      const lines = () => region('Log').locator('mark').count();
      await region('Log').getByText('Completed checkpoint').first().waitFor();
      const before = await lines();
      await eventually(lines, (now) => now > before);
      await picture('logs', page);
      await page.getByLabel('Search').fill('');
      await page.getByLabel('Process').selectOption('TaskManager 1');
      await region('Log').getByText('TaskExecutor').first().waitFor();
    });

    it("opens Flink's UI at an origin of its own, where no credential is in reach", async () => {
      const [flink] = await Promise.all([page.context().waitForEvent('page'), button("Open Flink's UI").click()]);
      const refused = [];
      flink.on('response', (response) => response.status() >= 500 && refused.push(response.url()));
      await flink.getByText('Available Task Slots').waitFor();
      const { id } = (await suite.get('flinkjob', 'orders')).status.job;
      const pages = {
        [`job/running/${id}/overview`]: 'Source: source',
        [`job/running/${id}/checkpoints`]: 'Latest Completed Checkpoint',
        [`job/running/${id}/exceptions`]: 'Root Exception',
        'task-manager': 'container_',
        'job-manager/metrics': 'Flink Memory Model',
        'job-manager/config': 'jobmanager.memory',
        'job-manager/logs': 'org.apache.flink',
      };
      for (const [path, words] of Object.entries(pages)) {
        await flink.goto(`${flink.url().replace(/#.*/, '')}#/${path}`);
        await flink.getByText(words).first().waitFor();
        assert.equal(await flink.getByText(/Cancel Job|Submit New Job/).count(), 0);
      }
      assert.deepEqual(refused, []);
      assert.notEqual(new URL(flink.url()).origin, new URL(home).origin);
      assert.deepEqual(
        await flink.evaluate('[opener, document.referrer, document.cookie, localStorage.getItem("secret")]'),
        [null, '', '', null],
      );
      await assert.rejects(flink.evaluate(`fetch('${home}api/fleet', { mode: 'no-cors' })`), /Failed to fetch/);
      const statusOf = (path, method) =>
        flink.evaluate(`fetch('${path}', { method: '${method}' }).then((reply) => reply.ok)`);
      assert.deepEqual(
        [
          await statusOf(`jobs/${id}`, 'GET'),
          await statusOf(`jobs/${id}`, 'PATCH'),
          await statusOf(`jobs/${id}/yarn-cancel`, 'GET'),
        ],
        [true, false, false],
      );
      await flink.close();
    });
  });

  describe('the actions', () => {
    it('take a savepoint', async () => {
      await job.untilCounting('first');
      await visit(`${ofJob()}?tab=savepoints`);
      await page.getByText('This job has no FlinkSavepoint').waitFor();
      await confirm('Take a savepoint');
      await region('Savepoints')
        .getByRole('row')
        .filter({ hasText: /Completed.*hdfs:/ })
        .waitFor();
      await picture('savepoints', page);
    });

    it('warn that GitOps would put the field back', async () => {
      await button('Suspend').click();
      await page.getByText('Flux manages this job').waitFor();
      await picture('confirm', page);
      await button('Cancel').click();
      await visit(ofJob('archive'));
      await button('Resume').click();
      await page.getByText('from the state that it has kept').waitFor();
      assert.equal(await page.getByRole('dialog').getByRole('alert').count(), 0);
      await button('Cancel').click();
    });

    it('suspend, resume and restart, with the state kept', async () => {
      await visit(ofJob());
      await page.getByRole('heading', { name: /orders/ }).waitFor();
      const from = job.out.records().length;
      await confirm('Suspend');
      await page.locator('.badge', { hasText: 'Suspended' }).waitFor();
      await page.getByText('The job is not running').waitFor();
      await confirm('Resume');
      const { application } = await job.untilCounting('first', ({ phase }) => phase === 'Running');
      await confirm('Restart');
      await job.untilCounting('first', (status) => status.application.id !== application.id);
      const counts = job.out
        .records()
        .slice(from)
        .map(({ count }) => count);
      assert.deepEqual(
        counts,
        counts.map((_, n) => counts[0] + n),
      );
    });

    it('are not shown to somebody who may not take them, and would be refused', async () => {
      const theirs = await open((await userWith(suite, 'viewer', 'view')).env, [ofJob()]);
      await button("Open Flink's UI", theirs).waitFor();
      assert.equal(await theirs.getByRole('button').count(), 1);
      const headers = { Authorization: `Bearer ${new URL(theirs.console.url).searchParams.get('secret')}` };
      assert.equal(
        (await fetch(new URL(`/api/${ofJob()}/suspend`, theirs.console.url), { method: 'POST', headers })).status,
        403,
      );
      await theirs.close();
    });
  });

  describe('the other pages', () => {
    it("show the cluster's queues, holders, distributions and sessions", async () => {
      await page.getByRole('link', { name: 'Cluster' }).click();
      await region('Queues')
        .getByRole('row')
        .filter({ hasText: /root.default.*GiB.*GiB/ })
        .waitFor();
      await region(`Who holds what in ${suite.namespace}`)
        .getByRole('row')
        .filter({ hasText: /orders.*2 GiB/ })
        .waitFor();
      await region('Distributions')
        .getByRole('row')
        .filter({ hasText: /1\.20\.\d+/ })
        .waitFor();
      await picture('cluster', page);
    });

    it('show a session', async () => {
      await region('Sessions').getByRole('link').click();
      await page.getByText('0 of 0 free').waitFor();
      await picture('session', page);
    });

    it('show a blue/green job and its side, which only it may edit', async () => {
      const { spec, ...rest } = suite.job('prices', { job: { jarURI: COUNTER, state: 'suspended' } });
      await suite.apply({ ...rest, kind: 'FlinkBlueGreenJob', spec: { template: { spec } } });
      await visit('?search=prices');
      await page.getByText('blue/green').click();
      await region('Sides').getByRole('cell', { name: 'Active' }).waitFor();
      await picture('blue-green', page);
      await region('Sides').getByRole('link').click();
      await page.getByText('A side of prices').waitFor();
      assert.equal(await button('Resume').count(), 0);
      await suite.delete('flinkbluegreenjob', 'prices');
    });

    it('work over the direct route too, for the administrator', async () => {
      const config = { KUBECONFIG: suite.sandbox.kubernetes.kubeconfig };
      await suite.kubectl('delete', 'apiservice', 'v1beta1.subresources.flinkyarn.io');
      const theirs = await open(config, [ofJob()]);
      await theirs.getByText('All namespaces').waitFor();
      await theirs.locator('.vertex').first().waitFor();
      const [flink] = await Promise.all([
        theirs.context().waitForEvent('page'),
        button("Open Flink's UI", theirs).click(),
      ]);
      await flink.getByText('Available Task Slots').waitFor();
      await theirs.context().close();
    });
  });

  describe('when it cannot show something, it says why:', () => {
    it('another namespace, and a job that is not there', async () => {
      await visit(`flinkjobs/${suite.outside.namespace}/orders`);
      await page.getByText('You may not see this').waitFor();
      await visit(ofJob('none'));
      await page.getByText('Not found', { exact: true }).waitFor();
    });

    it('a user with no rights', async () => {
      const theirs = await open((await userWith(suite, 'nobody')).env);
      await theirs.getByText('flink-yarn ui -n NAME').waitFor();
      await picture('forbidden', theirs);
      await theirs.close();
    });

    it('a browser without the secret', async () => {
      const stranger = await page.context().browser().newPage();
      await stranger.goto(home);
      await stranger.getByText('The secret is missing').waitFor();
      await stranger.close();
    });

    it('a Kubernetes that does not answer, until it does', async () => {
      await visit('');
      signalDaemon(suite.sandbox, 'kube-apiserver', 'SIGSTOP');
      // It would lose its Lease.
      await suite.operator.kill();
      try {
        await page.getByText('Disconnected from Kubernetes').waitFor();
        assert.equal((await names()).length, 4);
      } finally {
        signalDaemon(suite.sandbox, 'kube-apiserver', 'SIGCONT');
      }
      await page.getByText('Disconnected from Kubernetes').waitFor({ state: 'detached' });
    });

    it('a console that has ended', async () => {
      page.console.stop();
      await page.getByText('Is `flink-yarn ui` still running?').waitFor();
      await picture('disconnected', page);
    });
  });
});
