/** Every change of the plan. No other file writes it. */
import type { Ledger, Plan, PlanStep } from '../../../ledger/job/model.ts';

export const withPlan = (ledger: Ledger, plan: Plan): Ledger => ({ ...ledger, plan });

export const withoutPlan = (ledger: Ledger): Ledger => ({ ...ledger, plan: undefined });

const changing = (ledger: Ledger, change: (plan: Plan) => Partial<Plan>): Ledger =>
  ledger.plan ? withPlan(ledger, { ...ledger.plan, ...change(ledger.plan) }) : ledger;

/** The step is done, or is left out. */
export const withoutStep = (ledger: Ledger, name: PlanStep['is']): Ledger =>
  changing(ledger, ({ todo }) => ({ todo: todo.filter(({ is }) => is !== name) }));

/** main() has been tried, so the live host only gets the jar. */
export const afterPreflight = (ledger: Ledger): Ledger =>
  changing(withoutStep(ledger, 'preflight'), ({ todo }) => ({
    stepSince: undefined,
    todo: todo.map((step) => (step.is === 'load' ? { ...step, uploadOnly: true } : step)),
  }));

/** The next step's time counts from now. */
export const withStepBegun = (ledger: Ledger, now: number): Ledger => changing(ledger, () => ({ stepSince: now }));

/** A handover that gets no room stops the old run first. */
export const stoppingFirst = (ledger: Ledger): Ledger => changing(ledger, () => ({ path: 'stop-first' }));

/** A copy that gets further gives the waiting host its time again. */
export const withCopy = (ledger: Ledger, copy: Plan['copy'], now: number): Ledger =>
  changing(ledger, () => ({ copy, stepSince: now }));
