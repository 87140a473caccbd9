// A server may answer a call with a task, or with a request for input. The call then goes on over further requests.
import { canonical, isRecord } from '../../util/values.ts';
import type { AdapterScope, ToolCallHandle } from '../api/index.ts';
import { asContentResult } from '../helpers.ts';
import { type Listing, sendChecked } from './refusals.ts';

export interface CallParams {
  name: string;
  arguments?: unknown;
  /** Either marks a request that repeats a call with the input that the server asked for. */
  inputResponses?: unknown;
  requestState?: unknown;
}

interface CallRequest {
  params: CallParams;
  listing: Listing | undefined;
  /** Version 1 asks for a task, and can read no other answer. In version 2 the server decides. */
  wantsTask: boolean;
  send: () => unknown;
}

/** A call whose result has yet to come. */
interface OpenCall {
  call: ToolCallHandle;
  /** Ends it with the server's result, and gives what the agent gets once any fault has had its turn. */
  finish(result: unknown): Promise<unknown>;
}

type Fields = Record<string, unknown>;

const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});
const needsInput = (answer: unknown): boolean => fieldsOf(answer).resultType === 'input_required';
const signatureOf = ({ name, arguments: args = {} }: CallParams): string => canonical([name, args]);

function taskIdIn(answer: unknown, wantsTask: boolean): unknown {
  const { resultType, task, taskId } = fieldsOf(answer);
  if (resultType === 'task') return taskId;
  return wantsTask ? fieldsOf(task).taskId : undefined;
}

const clients = (): Map<object, ClientCalls> => new Map();

export function callsOf(scope: AdapterScope, client: object): ClientCalls {
  const known = scope.state(clients);
  if (!known.has(client)) known.set(client, new ClientCalls());
  return known.get(client)!;
}

/** The tool calls of one client in one run. */
class ClientCalls {
  /** The parameters of the calls that are on their way down through the client's own methods. */
  private readonly sending = new Map<ToolCallHandle | undefined, CallParams>();
  private readonly tasks = new Map<unknown, OpenCall>();
  private readonly awaitingInput: (OpenCall & { signature: string })[] = [];
  /** The results of the tasks that a double answered, and that no server knows. */
  private readonly doubledTasks = new Map<unknown, unknown>();

  isSending(scope: AdapterScope, params: CallParams): boolean {
    return this.sending.get(scope.call) === params;
  }

  async call(scope: AdapterScope, request: CallRequest): Promise<unknown> {
    const { name, arguments: args = {}, inputResponses, requestState } = request.params;
    const signature = signatureOf(request.params);
    const isRepeat = (inputResponses ?? requestState) !== undefined;
    const index = isRepeat ? this.awaitingInput.findIndex((open) => open.signature === signature) : -1;
    if (index < 0) return this.begin(scope.startToolCall({ name, args }), request);

    scope.throwIfStopped();
    const [open] = this.awaitingInput.splice(index, 1);
    const sent = this.send(open!.call, request);
    return sent.then(
      (answer) => (this.keepOpen(open!, answer, request) ? answer : open!.finish(answer)),
      () => open!.finish(sent),
    );
  }

  /** Watches a request about a task for the end of its call. */
  async askAboutTask(method: string, id: unknown, send: () => unknown): Promise<unknown> {
    if (this.doubledTasks.has(id)) return method === 'tasks/result' ? this.doubledTasks.get(id) : completedTask(id);
    const open = this.tasks.get(id);
    const answer = await send();
    if (!open) return answer;
    const { status, result, error, statusMessage } = fieldsOf(answer);
    if (method === 'tasks/result') return open.finish(answer);
    if (status === 'completed' && result !== undefined)
      return { ...fieldsOf(answer), result: await open.finish(result) };
    if (status === 'failed' || status === 'cancelled') {
      const text =
        fieldsOf(error).message ?? statusMessage ?? `The task ${status === 'failed' ? status : 'was cancelled'}.`;
      this.tasks.delete(id);
      await open.finish({ content: [{ type: 'text', text }], isError: true }).catch(() => {});
    }
    return answer;
  }

  /** Settles with the server's first answer, if more is to come. The call itself lasts until its result. */
  private begin(call: ToolCallHandle, request: CallRequest): Promise<unknown> {
    // A framework's tool of the same name is this very call, and has met the doubles already.
    const isOwn = !call.isRouted;
    return new Promise((resolve, reject) => {
      let real: { result: unknown } | undefined;
      const run = async (): Promise<unknown> => {
        const answer = await this.send(call, request);
        const result = await new Promise((settle) => {
          const finish = (last: unknown): Promise<unknown> => {
            settle(last);
            return outcome;
          };
          if (!this.keepOpen({ call, finish }, answer, request)) return settle(answer);
          if (isOwn) call.pause();
          resolve(answer);
        });
        if (!isOwn && fieldsOf(result).isError) call.end({ result, status: 'error' });
        real = { result };
        return result;
      };
      const routed = isOwn ? call.route({ params: [request.params.arguments ?? {}], run }) : run();
      const outcome = routed.then((result) =>
        real && result === real.result ? result : asContentResult(result, 'structuredContent'),
      );
      outcome.then((result) => resolve(request.wantsTask && !real ? this.asTask(result) : result), reject);
    });
  }

  private send(call: ToolCallHandle, { params, listing, send }: CallRequest): Promise<unknown> {
    this.sending.set(call, params);
    return sendChecked(call, listing, () => call.scope.enter(send));
  }

  /** False if the answer is the call's result. */
  private keepOpen(open: OpenCall, answer: unknown, { params, wantsTask }: CallRequest): boolean {
    const id = taskIdIn(answer, wantsTask);
    if (id !== undefined) this.tasks.set(id, open);
    else if (needsInput(answer)) this.awaitingInput.push({ ...open, signature: signatureOf(params) });
    return id !== undefined || needsInput(answer);
  }

  private asTask(result: unknown): unknown {
    const id = `tracespec-task-${this.doubledTasks.size + 1}`;
    this.doubledTasks.set(id, result);
    return { task: completedTask(id) };
  }
}

function completedTask(taskId: unknown): Fields {
  const at = new Date(0).toISOString();
  return { taskId, status: 'completed', ttl: null, createdAt: at, lastUpdatedAt: at };
}
