/** Each call as "name status executed". */
export const brief = (run) => run.toolCalls.map(({ name, status, executed }) => `${name} ${status} ${executed}`);

export const calling = (name, args = {}) => ({ toolCalls: [{ name, args }] });
export const DONE = { text: 'Done' };
