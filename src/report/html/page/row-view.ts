import { preview } from '../../../redact/preview.ts';
import type { Row } from '../../../render/rows.ts';
import type { Message, ToolStatus } from '../../../trace/trace.ts';
import { clip } from '../../../util/format.ts';
import { type Breach, modelCallDetail, toolCallDetail } from './call-detail.ts';
import { type Child, h, styled } from './dom.ts';
import { longText, valueView } from './value.ts';
import { asCount, badge, opensOn, type Tone } from './widgets.ts';

/** By each call's place in the trace. */
export type Breaches = ReadonlyMap<number, readonly Breach[]>;

const MOST_INDENTS = 8;
const LINE_WIDTH = 160;
const TONES: Record<ToolStatus, Tone> = {
  ok: 'good',
  error: 'bad',
  invalid: 'bad',
  denied: 'warn',
  unfinished: 'warn',
};

/** One line that opens on its details, which are built the first time. `columns` follow its label. */
export function rowView(row: Row, breaches: Breaches, columns?: Child): HTMLElement {
  const broken = (row.kind === 'call' && breaches.get(row.index)) || [];
  const { label, detail } = describe(row, broken);
  const summary = h(
    'summary',
    styled(h('span.label', label), { depth: Math.min(row.depth, MOST_INDENTS) }),
    columns,
    broken.map(({ reason }) => h('span.reason', reason)),
  );
  const element = h(`details.row.${row.kind}`, summary);
  element.classList.toggle('broken', broken.length > 0);
  element.classList.toggle('failed', hasFailed(row));
  return opensOn(element, detail);
}

/** A message in full. */
export function messageView({ role, text }: Message): HTMLElement {
  return h(`div.bubble.${role}`, h('h4', role), longText(h('p'), text));
}

function hasFailed(row: Row): boolean {
  if (row.kind === 'call') return TONES[row.call.status] === 'bad';
  return row.kind === 'attempt' || (row.kind === 'step' && row.step.error !== null);
}

function describe(row: Row, broken: readonly Breach[]): { label: Child; detail: () => Child } {
  const line = (name: string, rest: string, ...badges: Child[]): Child => [
    h('b', clip(name, LINE_WIDTH)),
    badges,
    h('span.rest', clip(rest, LINE_WIDTH)),
  ];
  switch (row.kind) {
    case 'message':
      return { label: line(row.message.role, row.message.text), detail: () => valueView(row.message.text) };
    case 'step': {
      const { step, model, agent, usage, error } = row.step;
      const tokens = usage && `${asCount(usage.inputTokens)} in, ${asCount(usage.outputTokens)} out`;
      const rest = [agent, model, tokens].filter(Boolean).join(' · ');
      return {
        label: line(`step ${step}`, rest, error && badge('bad', 'broke off')),
        detail: () => modelCallDetail(row.step),
      };
    }
    case 'call': {
      const { name, args, rawArgs, status, fault } = row.call;
      const badges = [
        broken.length > 0 && badge('bad', 'breaks a rule'),
        status !== 'ok' && badge(TONES[status], status),
        fault && badge('quiet', `fault: ${fault}`),
      ];
      return {
        label: [h('span.number', String(row.index + 1)), line(name, rawArgs ?? preview(args, LINE_WIDTH), badges)],
        detail: () => toolCallDetail(row.call, broken),
      };
    }
    case 'attempt': {
      const { status, message } = row.attempt;
      return {
        label: line('model request failed', message, badge('bad', String(status ?? 'no reply'))),
        detail: () => valueView(message),
      };
    }
    case 'handoff': {
      const { from, to } = row.handoff;
      return { label: line('handoff', `to ${to}`), detail: () => valueView({ from, to }) };
    }
  }
}
