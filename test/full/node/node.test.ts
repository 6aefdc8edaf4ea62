import { useNode } from '../../support/node.ts';
import { describeArgoCd } from './argocd.ts';
import { describePods } from './pods.ts';

/** The steps share one node, whose image takes minutes to build. */
describe('on a real node', function () {
  this.bail(true);
  const estate = useNode();
  describe("the chart's pods", () => describePods(estate));
  describe('Argo CD', () => describeArgoCd(estate));
});
