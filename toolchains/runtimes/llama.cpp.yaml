# Written by scripts/model_tables.py.
format: 1
title: llama.cpp
releases:
  b4094:
    GGUF version: 2-3
    tensor type F32: any
    tensor type F16: any
    tensor type Q4_0: any
    tensor type Q4_1: any
    tensor type Q5_0: any
    tensor type Q5_1: any
    tensor type Q8_0: any
    tensor type Q8_1: any
    tensor type Q2_K: any
    tensor type Q3_K: any
    tensor type Q4_K: any
    tensor type Q5_K: any
    tensor type Q6_K: any
    tensor type Q8_K: any
    tensor type IQ2_XXS: any
    tensor type IQ2_XS: any
    tensor type IQ3_XXS: any
    tensor type IQ1_S: any
    tensor type IQ4_NL: any
    tensor type IQ3_S: any
    tensor type IQ2_S: any
    tensor type IQ4_XS: any
    tensor type I8: any
    tensor type I16: any
    tensor type I32: any
    tensor type I64: any
    tensor type F64: any
    tensor type IQ1_M: any
    tensor type BF16: any
    tensor type Q4_0_4_4: any
    tensor type Q4_0_4_8: any
    tensor type Q4_0_8_8: any
    tensor type TQ1_0: any
    tensor type TQ2_0: any
    architecture llama: any
    architecture falcon: any
    architecture grok: any
    architecture gpt2: any
    architecture gptj: any
    architecture gptneox: any
    architecture mpt: any
    architecture baichuan: any
    architecture starcoder: any
    architecture refact: any
    architecture bert: any
    architecture nomic-bert: any
    architecture jina-bert-v2: any
    architecture bloom: any
    architecture stablelm: any
    architecture qwen: any
    architecture qwen2: any
    architecture qwen2moe: any
    architecture phi2: any
    architecture phi3: any
    architecture plamo: any
    architecture codeshell: any
    architecture orion: any
    architecture internlm2: any
    architecture minicpm: any
    architecture minicpm3: any
    architecture gemma: any
    architecture gemma2: any
    architecture starcoder2: any
    architecture mamba: any
    architecture xverse: any
    architecture command-r: any
    architecture dbrx: any
    architecture olmo: any
    architecture olmoe: any
    architecture openelm: any
    architecture arctic: any
    architecture deepseek2: any
    architecture chatglm: any
    architecture bitnet: any
    architecture t5: any
    architecture t5encoder: any
    architecture jais: any
    architecture nemotron: any
    architecture exaone: any
    architecture rwkv6: any
    architecture granite: any
    architecture granitemoe: any
    architecture chameleon: any
  b4295:
    architecture olmo2: any
    tensor type Q4_0_4_4: none
    tensor type Q4_0_4_8: none
    tensor type Q4_0_8_8: none
  b6170:
    tensor type MXFP4: any
    architecture llama4: any
    architecture deci: any
    architecture nomic-bert-moe: any
    architecture neo-bert: any
    architecture qwen2vl: any
    architecture qwen3: any
    architecture qwen3moe: any
    architecture phimoe: any
    architecture plamo2: any
    architecture gemma3: any
    architecture gemma3n: any
    architecture mamba2: any
    architecture jamba: any
    architecture falcon-h1: any
    architecture cohere2: any
    architecture deepseek: any
    architecture glm4: any
    architecture glm4moe: any
    architecture exaone4: any
    architecture rwkv6qwen2: any
    architecture rwkv7: any
    architecture arwkv7: any
    architecture granitehybrid: any
    architecture wavtokenizer-dec: any
    architecture plm: any
    architecture bailingmoe: any
    architecture dots1: any
    architecture arcee: any
    architecture ernie4_5: any
    architecture ernie4_5-moe: any
    architecture hunyuan-moe: any
    architecture hunyuan-dense: any
    architecture smollm3: any
    architecture gpt-oss: any
    architecture lfm2: any
    architecture dream: any
    architecture smallthinker: any
    architecture llada: any
  b8643:
    tensor type NVFP4: any
    architecture clip: any
    architecture modern-bert: any
    architecture jina-bert-v3: any
    architecture eurobert: any
    architecture qwen3next: any
    architecture qwen3vl: any
    architecture qwen3vlmoe: any
    architecture qwen35: any
    architecture qwen35moe: any
    architecture plamo3: any
    architecture gemma4: any
    architecture gemma-embedding: any
    architecture deepseek2-ocr: any
    architecture glm-dsa: any
    architecture jais2: any
    architecture nemotron_h: any
    architecture nemotron_h_moe: any
    architecture exaone-moe: any
    architecture bailingmoe2: any
    architecture afmoe: any
    architecture lfm2moe: any
    architecture llada-moe: any
    architecture seed_oss: any
    architecture grovemoe: any
    architecture apertus: any
    architecture minimax-m2: any
    architecture cogvlm: any
    architecture rnd1: any
    architecture pangu-embedded: any
    architecture mistral3: any
    architecture mistral4: any
    architecture paddleocr: any
    architecture mimo2: any
    architecture step35: any
    architecture llama-embed: any
    architecture maincoder: any
    architecture kimi-linear: any
  0.1.0:
    tensor type Q1_0: any
    tensor type Q2_0: any
    architecture gemma4-assistant: any
    architecture cohere2moe: any
    architecture muse-glimmer: any
    architecture deepseek32: any
    architecture deepseek4: any
    architecture graniteswitch: any
    architecture laguna: any
    architecture hunyuan_vl: any
    architecture hy_v3: any
    architecture minimax-01: any
    architecture minimax-m3: any
    architecture eagle3: any
    architecture dflash: any
    architecture kimi-k3: any
    architecture talkie: any
    architecture mellum: any
    architecture nanbeige: any
    architecture qwen3tts: any
    architecture pockettts: any
  0.5.0:
    architecture qwen4exp: any
    architecture maple: any
    architecture granite_swa: any
    architecture bailingmoe3: any
    architecture dots3note: any
    architecture hy_v4: any
    architecture hrm_text: any
    architecture spark2_5: any
    architecture glm5-next: any
  1.0.0:
    tensor type F8_E4M3: any
    architecture sensenova_u1: any
    architecture flint: any
    architecture clover_moe: any
    architecture clef: any
    architecture vllm-decision2: any
    architecture gemma-embedding2: any
    architecture muse-spark: any
    architecture deepseek41: any
    architecture xing4_0: any
    architecture metis16: any
    architecture lfm3: any
    architecture zaya1: any
    architecture limite: any
    architecture mistral-large4: any
    architecture maion-coder: any
    architecture kimi-k31: any
    architecture moshi: any
    architecture zonos3: any
    architecture kokoro: any
    architecture tiny-voca: any
    architecture k2-horizon: any
    architecture beam: any
    architecture kolibri1: any
    architecture ricursive: any
    architecture inkling2: any
    architecture inkling2_loop: any
    architecture domynedge: any
