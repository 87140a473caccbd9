import type * as JsonSchema from '@cfworker/json-schema';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { CannotTellError, toTraceError, UsageError } from '../errors/errors.ts';
import { excerpt, preview } from '../redact/preview.ts';
import { isStandardSchema, toJsonSchema } from '../trace/schema.ts';
import { encode } from '../trace/stored.ts';
import type { ToolCall, Trace } from '../trace/trace.ts';
import { lazyLibrary } from '../util/library.ts';
import { findUnknown, isList, isRecord, isThenable, kindOf, mapValues } from '../util/values.ts';
import { checkEveryCall, describeFailure } from './every-call.ts';
import { refuseSlip } from './known-names.ts';
import { lacking } from './pattern.ts';
import type { Verdict } from './verdict.ts';

/** Gives what is wrong with some arguments, if anything. */
type Validate = (args: unknown) => string | undefined;

const library = lazyLibrary<typeof JsonSchema>('@cfworker/json-schema');

/** Whether the model's arguments fit each tool's schema. `schemas` adds to, or replaces, those in the trace. */
export function checkValidCalls(trace: Trace, schemas: Readonly<Record<string, unknown>> = {}): Verdict {
  if (!isRecord(schemas) || kindOf(schemas) !== 'Object') {
    throw new UsageError(`schemas must be an object with a schema for each tool's name, but is ${preview(schemas)}.`);
  }
  // A schema under a misspelt name would leave its tool to the looser one in the trace.
  const tools = trace.tools.map(({ name }) => name);
  const without = tools.filter((name) => !Object.hasOwn(schemas, name));
  for (const name of Object.keys(schemas)) if (!tools.includes(name)) refuseSlip('There is no tool', name, without);
  const known = new Map([
    ...trace.tools.map((tool) => [tool.name, tool.inputSchema] as const),
    ...Object.entries(schemas),
  ]);
  const schemaOf = ({ name, namespace }: ToolCall): unknown => {
    const own = trace.tools.find((tool) => tool.name === name && tool.namespace === namespace);
    return own && !Object.hasOwn(schemas, name) ? own.inputSchema : known.get(name);
  };
  const validators = new Map<unknown, Validate>();

  return checkEveryCall(trace, {
    fault: 'to break its schema',
    note: 'invalid',
    objection(call) {
      if (call.executedBy === 'provider') return undefined;
      if (call.rawArgs !== undefined) return 'has arguments that are not valid JSON';
      const schema = schemaOf(call);
      if (schema === undefined) {
        if (call.status === 'invalid') return known.has(call.name) ? describeFailure(call) : 'names no known tool';
        throw new CannotTellError(`${call.name} has no schema. Give the tool an \`inputSchema\`, or pass { schemas }.`);
      }
      const args = call.requestedArgs ?? call.args;
      const unheld = findUnknown(args);
      if (unheld) throw lacking(call, unheld);

      if (!validators.has(schema)) validators.set(schema, validatorFor(schema, call.name));
      const problem = validators.get(schema)!(args);
      if (problem !== undefined) return excerpt(problem, 200);
      return call.status === 'invalid' ? describeFailure(call) : undefined;
    },
  });
}

export function validatorFor(given: unknown, tool: string): Validate {
  if (isStandardSchema(given)) return (args) => standardProblem(given, args, tool);
  const schema = toJsonSchema(given);
  if (!isJsonSchema(schema)) {
    throw new UsageError(`The schema of ${tool} is neither JSON Schema nor a Standard Schema.`);
  }
  const dialect = isRecord(schema) ? String(schema.$schema) : '';
  const draft = dialect.includes('draft-04') ? '4' : /draft-0[67]/.test(dialect) ? '7' : '2020-12';
  const validator = new (library().Validator)(plainSchema(schema) as JsonSchema.Schema, draft);

  return (args) => {
    try {
      const { errors } = validator.validate(JSON.parse(JSON.stringify(encode(args))));
      return errors.length === 0 ? undefined : describeSchemaError(errors);
    } catch (error) {
      throw new CannotTellError(`the schema of ${tool} cannot be used: ${toTraceError(error).message}`);
    }
  };
}

/** JSON Schema ignores unknown keys, so a whole tool definition or a bare Zod shape would allow anything. */
function isJsonSchema(schema: unknown): boolean {
  if (!isRecord(schema) || kindOf(schema) !== 'Object') return typeof schema === 'boolean';
  return !Object.entries(schema).some(
    ([key, value]) => /^(inputSchema|input_schema|parameters|function)$/.test(key) || isStandardSchema(value),
  );
}

/** A copy, since the library writes to it, with OpenAPI's `nullable` and Gemini's capitals in JSON Schema's terms. */
function plainSchema(schema: unknown): unknown {
  if (isList(schema)) return schema.map(plainSchema);
  if (!isRecord(schema)) return schema;
  const copy = mapValues(schema, (value, key) => (key === 'const' || key === 'enum' ? value : plainSchema(value)));
  if (typeof copy.type === 'string') copy.type = copy.type.toLowerCase();
  return copy.nullable === true ? { anyOf: [{ ...copy, nullable: false }, { type: 'null' }] } : copy;
}

/** The library lists the enclosing failures too; the deepest says most. */
function describeSchemaError(errors: JsonSchema.OutputUnit[]): string {
  const depth = (error: JsonSchema.OutputUnit): number =>
    error.keyword === 'additionalProperties' ? 0 : error.keywordLocation.split('/').length;
  const { instanceLocation, error, keyword } = errors.reduce((a, b) => (depth(b) > depth(a) ? b : a));
  const path = decodeURI(instanceLocation).split('/').slice(1).join('.');
  return `${path && `at ${path}: `}${keyword === 'false' ? 'This key is not allowed.' : error}`;
}

function standardProblem(schema: StandardSchemaV1, args: unknown, tool: string): string | undefined {
  const result = schema['~standard'].validate(args);
  if (isThenable(result)) {
    result.then(undefined, () => {});
    throw new CannotTellError(`the schema of ${tool} validates asynchronously. Pass a synchronous one in { schemas }.`);
  }
  const [issue] = result.issues ?? [];
  const path = issue?.path?.map((part) => String(typeof part === 'object' ? part.key : part)).join('.');
  return issue && `${path ? `at ${path}: ` : ''}${issue.message}`;
}
