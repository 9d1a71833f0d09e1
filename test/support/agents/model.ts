/**
 * A model on loopback that does what a test tells it. It leaves an agent's request unanswered until the test names the
 * next tool call, and reads that call's result from the request after it.
 */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';

const textOf = (content) =>
  typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('\n');

/** For each maker's API: the path, the user's words in a request, a call's result, and the events of a reply. */
const PROTOCOLS = [
  {
    path: /\/v1\/messages(\?|$)/,
    prompts: ({ messages }) =>
      messages.filter(({ role }) => role === 'user').map((each) => textOf(each.content)),
    result({ messages }, id) {
      const found = messages.flatMap(({ content }) => content).find((part) => part.tool_use_id === id);
      return found && textOf(found.content);
    },
    events({ id, tool, input, text }) {
      const usage = { input_tokens: 1, output_tokens: 1 };
      const message = {
        id: `msg_${id}`,
        type: 'message',
        role: 'assistant',
        model: 'scripted',
        content: [],
        usage,
      };
      const [block, delta] = tool
        ? [
            { type: 'tool_use', id, name: tool, input: {} },
            { type: 'input_json_delta', partial_json: JSON.stringify(input) },
          ]
        : [
            { type: 'text', text: '' },
            { type: 'text_delta', text },
          ];
      return [
        { type: 'message_start', message },
        { type: 'content_block_start', index: 0, content_block: block },
        { type: 'content_block_delta', index: 0, delta },
        { type: 'content_block_stop', index: 0 },
        { type: 'message_delta', delta: { stop_reason: tool ? 'tool_use' : 'end_turn' }, usage },
        { type: 'message_stop' },
      ];
    },
  },
  {
    path: /\/v1\/responses$/,
    prompts: ({ input }) => input.filter(({ role }) => role === 'user').map((each) => textOf(each.content)),
    result({ input }, id) {
      const found = input.find((item) => item.call_id === id && item.type === 'function_call_output');
      return found && textOf(found.output);
    },
    events({ id, tool, namespace, input, text }) {
      const item = tool
        ? { type: 'function_call', call_id: id, name: tool, namespace, arguments: JSON.stringify(input) }
        : { type: 'message', role: 'assistant', id, content: [{ type: 'output_text', text }] };
      return [
        { type: 'response.created', response: { id } },
        { type: 'response.output_item.done', item },
        { type: 'response.completed', response: { id } },
      ];
    },
  },
  {
    path: /:streamGenerateContent/,
    prompts: ({ contents }) =>
      contents.filter(({ role }) => role === 'user').map((each) => textOf(each.parts)),
    result({ contents }) {
      const found = contents.flatMap(({ parts }) => parts).findLast((part) => part.functionResponse);
      return found && Object.values(found.functionResponse.response).join('\n');
    },
    events({ tool, input, text }) {
      const parts = [tool ? { functionCall: { name: tool, args: input } } : { text }];
      return [{ candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }] }];
    },
  },
];

const DONE = { text: 'Done.' };
let lastId = 0;

function reply({ protocol, response }, step) {
  const id = `toolu_${++lastId}`;
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of protocol.events({ id, ...step }))
    response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
  response.end();
  return id;
}

/** The model's side of one conversation. An agent joins it by being given `prompt`. */
class Conversation {
  #next = deferred();
  #isFinished = false;

  constructor(prompt, failure) {
    this.prompt = prompt;
    this.failure = failure;
  }

  hear(request) {
    if (this.#isFinished) reply(request, DONE);
    else this.#next.resolve(request);
  }

  /** Resolves once the agent waits for the model. */
  asked() {
    return Promise.race([this.#next.promise, this.failure()]);
  }

  async #answer(step) {
    const request = await this.asked();
    this.#next = deferred();
    return reply(request, step);
  }

  /** Has the agent call a tool, and resolves to the text that it gives the model. */
  async call(tool, input, namespace) {
    const id = await this.#answer({ tool, input, namespace });
    const { protocol, body } = await this.asked();
    return protocol.result(body, id);
  }

  /** Ends the agent's turn, and any that follows, as one does when a sub-agent reports. */
  async finish() {
    await this.#answer(DONE);
    this.#isFinished = true;
  }
}

function deferred() {
  let resolve;
  const promise = new Promise((given) => {
    resolve = given;
  });
  return { promise, resolve };
}

export async function startModel(t) {
  const conversations = [];
  const server = createServer(async (request, response) => {
    const sent = await readText(request);
    const protocol = PROTOCOLS.find(({ path }) => path.test(request.url));
    if (!protocol) return void response.writeHead(404).end();
    const body = JSON.parse(sent);
    const number = protocol
      .prompts(body)
      .join('\n')
      .match(/(?<=Follow script )\d+/g)
      ?.at(-1);
    // Agents also ask for titles and summaries, and offer no tools then.
    const conversation = body.tools?.length > 0 && conversations[number];
    if (conversation) conversation.hear({ protocol, body, response });
    else reply({ protocol, response }, DONE);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** `failure` gives a promise that rejects if the agent has ended, or takes too long. */
    converse(failure) {
      conversations.push(new Conversation(`Follow script ${conversations.length}.`, failure));
      return conversations.at(-1);
    },
  };
}
