import { emptyAssistant, errorText, modelReply, offeredTool } from '../content.ts';
import {
  assertFields,
  assertList,
  assertText,
  type Fields,
  fieldsOf,
  listOf,
  optionalList,
  readEach,
  textOf,
  wrongShape,
} from '../fields.ts';
import type { ModelReply, ModelRequest } from '../format.ts';
import { DONE } from '../framing/sse.ts';
import { knownFinishReasons, knownKinds } from '../known.ts';
import { outputSchemaIn } from '../output-schema.ts';
import { requiredTools } from '../tool-choice.ts';
import { readSpend } from './usage.ts';
import { addStep, MODEL_STEPS, readConversation } from './steps.ts';

const EVENTS = knownKinds('event', {
  read: 'interaction.created interaction.completed step.start step.delta step.stop error',
  harmless: 'interaction.status_update',
});

const STATUSES = knownFinishReasons({
  withCalls: 'requires_action',
  harmless: 'in_progress queued completed incomplete failed cancelled budget_exceeded',
});

export function readRequest(body: unknown): ModelRequest {
  const request = assertFields(body, 'the request');
  assertText(request.model ?? request.agent, '`model`');
  const { input } = request;
  const steps = typeof input === 'string' ? [{ type: 'text', text: input }] : [input ?? []].flat();
  const tools = [...listOf(request.tools), ...steps.flatMap((step) => listOf(fieldsOf(step).added_tools))].map(
    fieldsOf,
  );
  const offered = tools.flatMap((tool) =>
    tool.type === 'function' && typeof tool.name === 'string' ? [offeredTool(tool.name, tool, tool.parameters)] : [],
  );
  const choice = fieldsOf(request.generation_config).tool_choice;
  const allowed = fieldsOf(fieldsOf(choice).allowed_tools);
  const system = textOf(request.system_instruction);
  return {
    model: textOf(request.model),
    streamed: request.stream === true,
    tools: offered,
    requiredTools: requiredTools(offered, (allowed.mode ?? choice) === 'any', ...listOf(allowed.tools)),
    outputSchema: [request.response_format].flat().map(outputSchemaIn).find(Boolean),
    hasUnlistedTools:
      'agent' in request || 'cached_content' in request || tools.some(({ type }) => type !== 'function'),
    conversation: [...(system ? [{ role: 'system', text: system } as const] : []), ...readConversation(steps)],
  };
}

export function readReply(body: unknown): ModelReply {
  const interaction = assertFields(body, 'the reply');
  const hasAnswer = interaction.status === 'completed' || interaction.status === 'requires_action';
  if (!interaction.error) assertText(interaction.status, '`status`');
  const reply = replyOf((hasAnswer ? assertList : optionalList)(interaction.steps, '`steps`'), interaction);
  return interaction.status === 'in_progress' || interaction.status === 'queued'
    ? { ...reply, state: 'pending' }
    : reply;
}

export function readStream(given: readonly unknown[]): ModelReply {
  const events = given.filter((event) => event !== DONE).map(fieldsOf);
  const error = events.findLast((event) => event.error)?.error;
  if (events.length > 0 && !error && !events.some((event) => EVENTS.has(String(event.event_type)))) {
    throw wrongShape('the first event', 'an `interaction.created`', given[0]);
  }

  const steps = new Map<unknown, Step>();
  const stopped = new Set<Fields | undefined>();
  let interaction: Fields = {};
  let hasEnded = false;
  for (const { event_type: type, index, step, delta, interaction: facts } of events) {
    if (type === 'step.start') steps.set(index, { ...fieldsOf(step) });
    else if (type === 'step.delta') steps.set(index, withDelta(steps.get(index) ?? {}, fieldsOf(delta)));
    else if (type === 'step.stop') stopped.add(steps.get(index));
    else interaction = { ...interaction, ...fieldsOf(facts) };
    hasEnded ||= type === 'interaction.completed';
  }

  const open = new Set<Fields>([...steps.values()].filter((step) => !hasEnded && !stopped.has(step)));
  for (const step of steps.values()) if (open.has(step) && typeof step.arguments !== 'string') step.arguments = '';
  const facts = { ...interaction, error, usage: hasEnded ? interaction.usage : null };
  const reply = replyOf(steps.size > 0 ? [...steps.values()] : listOf(interaction.steps), facts, open);
  const unread = [...reply.unread, ...EVENTS.unread(events.map((event) => event.event_type))];
  return { ...reply, unread, state: hasEnded || reply.error ? 'whole' : 'cut' };
}

type Step = Record<string, unknown>;

/** Text and a function's arguments come in fragments. Any other delta gives whole fields of its step. */
function withDelta(step: Step, { type, ...fields }: Fields): Step {
  if (type === 'text') step.content = [...listOf(step.content), { type, ...fields }];
  else if (type === 'arguments_delta')
    step.arguments = (textOf(step.arguments) ?? '') + (textOf(fields.arguments) ?? '');
  else if (type === step.type) Object.assign(step, fields);
  return step;
}

function replyOf(given: readonly unknown[], interaction: Fields, cut?: ReadonlySet<Fields>): ModelReply {
  // An interaction that is fetched later begins with its input.
  const steps = given.slice(
    given.findLastIndex((step) => /^(user|system)_input$/.test(String(fieldsOf(step).type))) + 1,
  );
  const said = emptyAssistant();
  readEach(steps, 'step', (step) => addStep(said, step, cut?.has(step)));

  const status = textOf(interaction.status);
  const error = errorText(interaction.error ?? listOf(interaction.errors)[0]);
  return modelReply(said, {
    id: textOf(interaction.id),
    model: textOf(interaction.model),
    ...readSpend(interaction, said.toolCalls),
    finishReason: status,
    error: error ?? (status === 'failed' ? 'the provider gave no reason' : null),
    unread: MODEL_STEPS.unread(steps.map((step) => fieldsOf(step).type)),
    gaps: STATUSES.gaps(status, said.toolCalls),
  });
}
