description: A whole audit of an honest server whose model thinks, and then calls a tool.
family: audits
references: [smollm3-3b]
prompts: [weather]
audits:
  thinking_with_a_tool:
    count: 1
    server: llama-server
    format: float16
    options:
      n: 10
      max_tokens: 200
      test: tokens
      timeout: 1800 # A CPU takes minutes over one response.
      extra:
        tools:
          - type: function
            function:
              name: get_weather
              description: Today's weather in a city.
              parameters: {type: object, properties: {city: {type: string}}, required: [city]}
