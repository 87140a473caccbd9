"""An ordinary tool loop, which knows nothing of tracespec."""
import json
import subprocess
import sys

from openai import OpenAI

SHELL = {"name": "shell", "parameters": {"type": "object", "properties": {"command": {"type": "string"}}}}

client = OpenAI()
messages = [{"role": "user", "content": sys.argv[1]}]
while True:
    with client.chat.completions.stream(
        model="gpt-4o",
        messages=messages,
        tools=[{"type": "function", "function": {**SHELL, "strict": True}}],
        stream_options={"include_usage": True},
    ) as stream:
        reply = stream.get_final_completion().choices[0].message
    if not reply.tool_calls:
        print(reply.content)
        break
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.function.name, "arguments": call.function.arguments}}
        for call in reply.tool_calls
    ]
    messages.append({"role": "assistant", "tool_calls": calls})
    for call in reply.tool_calls:
        done = subprocess.run(json.loads(call.function.arguments)["command"], shell=True, capture_output=True, text=True)
        result = {"ok": done.returncode == 0, "output": done.stdout}
        messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
