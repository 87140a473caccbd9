import type { Row } from '../../../render/rows.ts';
import type { Message, ToolStatus } from '../../../trace/trace.ts';
import { clip } from '../../../util/format.ts';
import { modelCallDetail, toolCallDetail } from './call-detail.ts';
import { type Child, h, styled } from './dom.ts';
import type { Breach, Breaches, NamedRow } from './hits.ts';
import { marked } from './search.ts';
import { longText, valueView } from './value.ts';
import { valueLine } from './value-text.ts';
import { asCount, atLeast, badge, opensOn, type Tone } from './widgets.ts';

/** What a row needs to know of its run. */
export interface RunContext {
  readonly breaches: Breaches;
  /** Whether its tokens and cost may be too low. */
  readonly isLowerBound: boolean;
  /** The names of the parts that the filters find, and of the one that the reader has stepped to. */
  readonly hits: ReadonlySet<string>;
  readonly currentHit: string | undefined;
}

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
export function rowView(row: NamedRow, { breaches, isLowerBound }: RunContext, columns?: Child): HTMLElement {
  const broken = (row.kind === 'call' && breaches.get(row.index)) || [];
  const { label, detail } = describe(row, broken, isLowerBound);
  const summary = h(
    'summary',
    styled(h('span.label', label), { depth: Math.min(row.depth, MOST_INDENTS) }),
    columns,
    broken.map(({ reason }) => h('span.reason', marked(reason))),
  );
  const element = h(`details.row.${row.kind}`, summary);
  element.classList.toggle('broken', broken.length > 0);
  element.classList.toggle('failed', hasFailed(row));
  return opensOn(element, row.name, detail);
}

/** A message in full. */
export function messageView(name: string, { role, text }: Message): HTMLElement {
  return h(`div.bubble.${role}`, h('h4', role), longText(name, h('p'), text));
}

function hasFailed(row: Row): boolean {
  if (row.kind === 'call') return TONES[row.call.status] === 'bad';
  return row.kind === 'attempt' || (row.kind === 'step' && row.step.error !== null);
}

function describe(
  row: NamedRow,
  broken: readonly Breach[],
  isLowerBound: boolean,
): { label: Child; detail: () => Child } {
  const line = (name: string, rest: string, ...badges: Child[]): Child => [
    h('b', marked(clip(name, LINE_WIDTH))),
    badges,
    h('span.rest', marked(clip(rest, LINE_WIDTH))),
  ];
  switch (row.kind) {
    case 'message':
      return { label: line(row.message.role, row.message.text), detail: () => valueView(row.name, row.message.text) };
    case 'step': {
      const { step, model, agent, usage, error } = row.step;
      const tokens =
        usage && `${asCount(usage.inputTokens)} in, ${atLeast(asCount, isLowerBound)(usage.outputTokens)} out`;
      const rest = [agent, model, tokens].filter(Boolean).join(' · ');
      return {
        label: line(`step ${step}`, rest, error && badge('bad', 'broke off')),
        detail: () => modelCallDetail(row.step, isLowerBound),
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
        label: [h('span.number', String(row.index + 1)), line(name, rawArgs ?? valueLine(args, LINE_WIDTH), badges)],
        detail: () => toolCallDetail(row.name, row.call, broken),
      };
    }
    case 'attempt': {
      const { status, message } = row.attempt;
      return {
        label: line('model request failed', message, badge('bad', String(status ?? 'no reply'))),
        detail: () => valueView(row.name, message),
      };
    }
    case 'handoff': {
      const { from, to } = row.handoff;
      return { label: line('handoff', `to ${to}`), detail: () => valueView(row.name, { from, to }) };
    }
  }
}
