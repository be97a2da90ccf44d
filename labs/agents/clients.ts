// The clients, by their headings in docs/mcp.md, and how each is pointed at a model. Nothing here is about runhold.
export interface Client {
  readonly package: string;
  /** In the folder of the installed packages. */
  readonly program: string;
  /** The copy of a result that its model should get. */
  readonly reads: 'text' | 'structured';
  /** `files` are by their path in the home folder. */
  launch(url: string): { args: string[]; env: Record<string, string>; files?: Record<string, object> };
}

export const CLIENTS: Readonly<Record<string, Client>> = {
  Codex: {
    package: '@openai/codex@0.177.4',
    program: '.bin/codex',
    reads: 'structured',
    launch: (url) => ({
      args: [
        ...['exec', '--skip-git-repo-check', '-m', 'scripted', '-c', 'model_provider="lab"'],
        ...['-c', `model_providers.lab={name="lab",base_url="${url}/v1",wire_api="responses"}`, 'go'],
      ],
      env: {},
    }),
  },
  'Gemini CLI': {
    package: '@google/gemini-cli@0.72.0',
    program: '.bin/gemini',
    reads: 'text',
    launch: (url) => ({
      args: ['-m', 'gemini-2.5-flash', '-p', 'go'],
      env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'unused', GEMINI_CLI_TRUST_WORKSPACE: 'true' },
      files: {
        '.gemini/settings.json': {
          security: { auth: { selectedType: 'gemini-api-key' } },
          privacy: { usageStatisticsEnabled: false },
        },
      },
    }),
  },
  'Qwen Code': {
    package: '@qwen-code/qwen-code@0.24.4',
    program: '.bin/qwen',
    reads: 'text',
    launch: (url) => ({
      args: ['--auth-type', 'openai', '-p', 'go'],
      env: {
        OPENAI_BASE_URL: `${url}/v1`,
        OPENAI_API_KEY: 'unused',
        OPENAI_MODEL: 'scripted',
        QWEN_USAGE_STATISTICS_ENABLED: 'false',
      },
    }),
  },
  OpenCode: {
    package: 'opencode-ai@1.19.5',
    // The package's install script, which is not run, would only link this.
    program: 'opencode-linux-x64-baseline/bin/opencode',
    reads: 'text',
    launch: (url) => ({
      args: ['run', 'go'],
      env: { OPENCODE_DISABLE_MODELS_FETCH: '1', OPENCODE_DISABLE_DEFAULT_PLUGINS: '1' },
      files: {
        '.config/opencode/opencode.json': {
          autoupdate: false,
          model: 'lab/scripted',
          provider: {
            lab: {
              npm: '@ai-sdk/openai-compatible',
              options: { baseURL: `${url}/v1`, apiKey: 'unused' },
              models: { scripted: {} },
            },
          },
        },
      },
    }),
  },
};
