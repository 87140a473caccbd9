import { CannotTellError, UsageError } from '../errors/errors.ts';
import { assertAmount, assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import { toJsonSchema } from '../trace/schema.ts';
import type { ToolDefinition } from '../trace/trace.ts';
import { estimateTokens } from '../util/estimate-tokens.ts';
import { count, whole } from '../util/format.ts';
import { addTo, isList, isRecord } from '../util/values.ts';
import { refuseSlip } from './known-names.ts';
import { propertiesOf, type SchemaShape, shapesOf } from './schema-shapes.ts';
import { asToolList } from './tool-list.ts';
import { firstFew, type Verdict } from './verdict.ts';

/** Options of `toHaveWellDescribedTools`. */
export interface ToolDescriptionOptions {
  /** The fewest letters in a name. 3 by default. */
  minNameLetters?: number;
  /** The most top-level arguments of one tool. 10 by default. */
  maxArguments?: number;
  /** The most tokens that all definitions take together, at four characters each. 10,000 by default. */
  maxTokens?: number;
  /** The names of tools to leave out. */
  except?: readonly string[];
}

/** The characters that MCP allows, and the length that OpenAI does. */
const PORTABLE_NAME = /^[\w.-]{1,64}$/;

/** Whether a model is told enough, and not too much, of each tool. */
export function checkToolDescriptions(received: unknown, options: ToolDescriptionOptions | undefined): Verdict {
  const list = asToolList(received);
  assertOptions(options, ['minNameLetters', 'maxArguments', 'maxTokens', 'except'], 'toHaveWellDescribedTools');
  const { minNameLetters = 3, maxArguments = 10, maxTokens = 10_000, except = [] } = options ?? {};
  for (const [name, limit] of Object.entries({ minNameLetters, maxArguments, maxTokens })) assertAmount(limit, name);
  if (!isList(except) || except.some((name) => typeof name !== 'string')) {
    throw new UsageError(`except must be a list of tool names, but is ${preview(except)}.`);
  }
  const names = list.tools.map(({ name }) => name);
  for (const name of except) if (!names.includes(name)) refuseSlip('There is no tool', name, names);

  const tools = list.tools.filter(({ name }) => !except.includes(name));
  const tokens = tools.reduce((sum, tool) => sum + tokensOf(tool), 0);
  const problems = [
    ...(tokens > maxTokens ? [describeSize(tools, tokens, maxTokens)] : []),
    ...sharing(tools, nameKey).map((group) => `${group}: the names differ at most in case, punctuation or a number`),
    ...sharing(tools, ({ description = '' }) => bare(description)).map((group) => `${group}: the same description`),
    ...tools.flatMap((tool) =>
      [nameProblem(tool, minNameLetters), descriptionProblem(tool), ...argumentProblems(tool, maxArguments)]
        .filter((problem) => problem !== undefined)
        .map((problem) => `${labelOf(tool)}: ${problem}`),
    ),
  ];

  // One problem settles it, whatever was not seen.
  const pass = problems.length === 0;
  const doubt = list.gap ?? whyUnseen(tools);
  if (pass && doubt !== undefined) throw new CannotTellError(doubt);
  const subject = `${count(tools.length, 'tool')} (about ${count(tokens, 'token')})`;
  return {
    pass,
    explain: () => ({
      summary: pass
        ? `Expected ${subject} not to be well described, but found no problem.`
        : `Expected ${subject} to be well described, but found ${count(problems.length, 'problem')}.`,
      details: firstFew(problems, (problem) => problem, 20),
    }),
  };
}

const labelOf = ({ name, namespace }: ToolDefinition): string => (namespace ? `${namespace}.${name}` : name);

/** Its letters and digits alone, in lower case. */
const bare = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

const nameKey = ({ name, namespace = '' }: ToolDefinition): string => `${namespace} ${bare(name).replace(/\d+$/, '')}`;

/** Each group of tools that have one key, as a list of names. An empty key makes no group. */
function sharing(tools: readonly ToolDefinition[], keyOf: (tool: ToolDefinition) => string): string[] {
  const groups = new Map<string, string[]>();
  for (const tool of tools) addTo(groups, keyOf(tool), labelOf(tool));
  groups.delete('');
  return [...groups.values()].filter((group) => group.length > 1).map((group) => group.join(', '));
}

const schemaOf = (tool: ToolDefinition): unknown => toJsonSchema(tool.inputSchema);

const tokensOf = (tool: ToolDefinition): number =>
  estimateTokens({ name: tool.name, description: tool.description, inputSchema: schemaOf(tool) });

function describeSize(tools: readonly ToolDefinition[], tokens: number, maxTokens: number): string {
  const sizes = tools.map((tool) => ({ tool, size: tokensOf(tool) })).sort((a, b) => b.size - a.size);
  const largest = sizes.slice(0, 3).map(({ tool, size }) => `${labelOf(tool)} (${whole(size)})`);
  return `The definitions take about ${whole(tokens)} tokens, and maxTokens is ${whole(maxTokens)}. The largest: ${largest.join(', ')}`;
}

/** A plain function, a provider's own tool and one that was only seen called all have a name and nothing else. */
const isNameOnly = (tool: ToolDefinition): boolean => tool.description === undefined && tool.inputSchema === undefined;

function whyUnseen(tools: readonly ToolDefinition[]): string | undefined {
  if (tools.length === 0) return 'there is no tool to check. None was offered, declared or listed, outside `except`.';
  const takesNothing = (tool: ToolDefinition): boolean =>
    tool.origin === 'offered' && tool.inputSchema === undefined && !isNameOnly(tool);
  const unseen = tools.filter((tool) => schemaOf(tool) === undefined && !takesNothing(tool));
  if (unseen.length === 0) return undefined;
  return (
    `the definition of ${firstFew(unseen, labelOf).join(', ')} was not seen in full. ` +
    'Give each a `description` and an `inputSchema` that has a JSON Schema form, or name it in `except`.'
  );
}

function nameProblem({ name }: ToolDefinition, minLetters: number): string | undefined {
  if (!PORTABLE_NAME.test(name)) return 'the name must be 1 to 64 ASCII letters, digits, "_", "-" or "."';
  const letters = name.replace(/[^a-z]/gi, '').length;
  return letters < minLetters
    ? `the name has ${count(letters, 'letter')}, and minNameLetters is ${minLetters}`
    : undefined;
}

function descriptionProblem(tool: ToolDefinition): string | undefined {
  if (isNameOnly(tool)) return undefined;
  const description = bare(tool.description ?? '');
  if (description === '') return 'no description';
  return description === bare(tool.name) ? 'the description only repeats the name' : undefined;
}

function argumentProblems(tool: ToolDefinition, maxArguments: number): string[] {
  const root = schemaOf(tool);
  const amount = new Set(partsOf(root, root).flatMap((part) => Object.keys(propertiesOf(part)))).size;
  const undescribed = [...new Set(undescribedIn(root, root, '', new Set()))];
  return [
    ...(amount > maxArguments ? [`${count(amount, 'argument')}, and maxArguments is ${maxArguments}`] : []),
    ...(undescribed.length > 0 ? [`no description of the argument ${firstFew(undescribed, String).join(', ')}`] : []),
  ];
}

/** Every schema that speaks of one place: its alternatives, and the parts of an `allOf`. */
function partsOf(schema: unknown, root: unknown, seen = new Set<unknown>()): SchemaShape[] {
  if (seen.has(schema)) return [];
  seen.add(schema);
  return shapesOf(schema, root).flatMap((shape) => {
    const { allOf, anyOf, oneOf } = shape.schema;
    return [
      shape,
      ...[allOf, anyOf, oneOf].filter(isList).flatMap((all) => all.flatMap((one) => partsOf(one, root, seen))),
    ];
  });
}

/** The paths of the fields that lack a description, at every depth. `seen` ends a circle of references. */
function* undescribedIn(schema: unknown, root: unknown, path: string, seen: Set<unknown>): Generator<string> {
  for (const part of partsOf(schema, root)) {
    if (seen.has(part.schema)) continue;
    seen.add(part.schema);
    for (const [key, field] of Object.entries(propertiesOf(part))) {
      const place = path ? `${path}.${key}` : key;
      const forms = [field, ...partsOf(field, root).map((form) => form.schema)];
      if (field !== false && !forms.some(isDescribed)) yield place;
      yield* undescribedIn(field, root, place, seen);
    }
    yield* undescribedIn(part.schema.items, root, `${path}[]`, seen);
  }
}

const isDescribed = (schema: unknown): boolean =>
  isRecord(schema) && typeof schema.description === 'string' && bare(schema.description) !== '';
