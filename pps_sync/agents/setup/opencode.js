// Written by `pps setup opencode`, which also replaces and removes it.
import { execFile } from "node:child_process"

const pps = {}

const ACTIONS = /^(bash|shell|write|edit|multiedit|patch|apply_patch)$/

// Gives what the hook printed. It never throws, since that would fail the person's turn.
const hook = (moment, fields) =>
  new Promise((resolve) => {
    const [program, ...args] = pps.command
    const env = { ...process.env, ...pps.env }
    const how = { env, timeout: 1000 * pps.seconds[moment], windowsHide: true }
    const child = execFile(program, args, how, (error, output) => resolve(error ? "" : output))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify({ hook_event_name: moment, ...fields }))
  }).catch(() => "")

// Follows the conversations of one directory. `describe` gives a session's `parent`, if it is a
// sub-agent's, and its `source`: startup, resume or fork.
const follow = (cwd, describe) => {
  const sessions = new Map() // `source` is set while a briefing is due
  let captured = Promise.resolve()

  const session = async (id) => {
    if (!sessions.has(id)) sessions.set(id, await describe(id))
    return sessions.get(id)
  }
  const call = async (moment, id, fields) => {
    const { parent } = await session(id)
    return hook(moment, { session_id: parent ?? id, agent_id: parent && id, cwd, ...fields })
  }
  const isPersons = (id) => sessions.has(id) && !sessions.get(id).parent

  return {
    // Gives the briefing if it is due, and the hook's answer to the prompt.
    prompt: async (id, fields) => {
      const { parent, source } = await session(id)
      sessions.get(id).source = null
      await captured
      const opening = source && (await call(parent ? "subagent" : "start", id, { source }))
      return [opening, parent ? "" : await call("prompt", id, fields)]
    },
    // Gives the text to add to a tool's output. Capture leaves it out by its tag.
    action: async (id, tool_name, tool_input, error) => {
      const told = ACTIONS.test(tool_name) && (await call("action", id, { tool_name, tool_input, error }))
      return told ? `\n\n<pps-memory>\n${told}\n</pps-memory>` : ""
    },
    compacted: (id) => {
      if (sessions.has(id)) sessions.get(id).source = "compact"
    },
    idle: (id) => {
      if (isPersons(id)) captured = captured.then(() => call("reply", id))
    },
    // Events are not awaited, so without this `opencode run` would exit before the reply is stored.
    end: async () => {
      await captured
      for (const id of [...sessions.keys()].filter(isPersons)) await call("end", id, { reason: "exit" })
    },
  }
}

const isSaid = (part) => part.type === "text" && part.text && !part.synthetic && !part.ignored
const joined = (texts) => texts.filter(Boolean).join("\n\n")
const quietly = (callback) => (...args) => callback(...args).catch(() => {})

// OpenCode 1
const server = async ({ client, directory }) => {
  const created = new Set()
  const memory = follow(directory, async (id) => {
    const { data } = await client.session.get({ path: { id } })
    const source = /\(fork #\d+\)$/.test(data?.title) ? "fork" : "startup"
    return { parent: data?.parentID, source: created.has(id) ? source : "resume" }
  })

  return {
    "command.execute.before": quietly(async ({ command, arguments: given }, { parts }) => {
      const typed = `/${command} ${given}`.trim()
      for (const part of parts.filter(isSaid)) part.metadata = { ...part.metadata, pps: { typed } }
    }),
    "chat.message": quietly(async ({ sessionID }, { message, parts }) => {
      const said = parts.filter(isSaid)
      const prompt = said.map((part) => part.text).join("\n")
      const fields = { prompt, message_id: message.id, metadata: said[0]?.metadata }
      const text = joined(await memory.prompt(sessionID, fields))
      const place = { id: `${parts.at(-1).id}pps`, sessionID, messageID: message.id }
      if (text) parts.push({ ...place, type: "text", text, synthetic: true })
    }),
    "tool.execute.after": quietly(async ({ sessionID, tool, args }, result) => {
      const error = result.metadata?.exit ? result.output : undefined
      const told = await memory.action(sessionID, tool, args, error)
      if (told) result.output += told
    }),
    event: async ({ event }) => {
      if (event.type === "session.created") created.add(event.properties.info.id)
      if (event.type === "session.compacted") memory.compacted(event.properties.sessionID)
      if (event.type === "session.idle") memory.idle(event.properties.sessionID)
    },
    dispose: memory.end,
  }
}

// OpenCode 2
const setup = async (ctx) => {
  if (!ctx.session) return // OpenCode 1 calls this too
  const memory = follow(ctx.location.directory, async (sessionID) => {
    const { parentID, fork, time } = await ctx.session.get({ sessionID })
    const isOld = (await ctx.session.context({ sessionID })).some(({ type }) => type === "user")
    return { parent: parentID, source: fork && !time.idle ? "fork" : isOld ? "resume" : "startup" }
  })

  // What we tell is saved beside the prompt, so the person does not see it and a resume has it.
  await ctx.session.hook("prompt", quietly(async (event) => {
    const fields = { prompt: event.prompt.text, message_id: event.messageID, metadata: event.metadata }
    const [opening, answer] = await memory.prompt(event.sessionID, { hook_event_name: "session.prompt", ...fields })
    const { context, prompt } = JSON.parse(answer || "{}")
    const typed = prompt && prompt !== event.prompt.text.trim() ? { typed: prompt } : {}
    event.metadata = { ...event.metadata, pps: { told: joined([opening, context]), ...typed } }
  }))
  await ctx.session.hook("context", quietly(async ({ messages }) => {
    for (const { metadata, content } of messages) {
      if (metadata?.pps?.told) content.push({ type: "text", text: `\n\n${metadata.pps.told}` })
    }
  }))
  await ctx.tool.hook("execute.after", quietly(async (event) => {
    const { sessionID, tool, input, result } = event
    if (!result) return
    const error = result.output?.exit ? result.output.output : undefined
    const text = await memory.action(sessionID, tool, input, error)
    const content = typeof result.content === "string" ? [{ type: "text", text: result.content }] : result.content
    if (text) event.result = { ...result, content: [...(content ?? []), { type: "text", text }] }
  }))
  quietly(async () => {
    for await (const { type, data } of ctx.event.subscribe()) {
      if (type === "session.compaction.ended") memory.compacted(data.sessionID)
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) memory.idle(data.sessionID)
    }
  })()
  return memory.end
}

export default { id: "pps", server, setup }
