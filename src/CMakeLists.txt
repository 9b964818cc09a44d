mpnet_layer(base
  SOURCES arena.cpp environment.cpp instruction_set.cpp settings.cpp tensor.cpp thread_pool.cpp
          utf8.cpp
  LIBRARIES PkgConfig::utf8proc Threads::Threads)
target_compile_definitions(mpnet_base PRIVATE MPNET_VERSION="${PROJECT_VERSION}")

mpnet_layer(io
  SOURCES file.cpp json.cpp lines.cpp npy.cpp read_texts.cpp safetensors.cpp vector_file.cpp
  USES base
  LIBRARIES nlohmann_json::nlohmann_json)

mpnet_layer(text
  SOURCES added_tokens.cpp normalizer.cpp tokenizer.cpp tokenizer_spec.cpp unicode.cpp
          word_piece.cpp
  USES base io
  LIBRARIES PkgConfig::utf8proc nlohmann_json::nlohmann_json)

mpnet_layer(hub
  SOURCES cache.cpp checksum.cpp client.cpp curl_transport.cpp model_files.cpp options.cpp
  USES base io
  LIBRARIES CURL::libcurl PkgConfig::libmd nlohmann_json::nlohmann_json)

mpnet_layer(ops SOURCES host_ops.cpp USES base)

mpnet_layer(backends/reference SOURCES reference_ops.cpp USES base ops)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(processor_kernels avx2.cpp avx_vnni.cpp avx512.cpp avx512_vnni.cpp)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(processor_kernels neon.cpp neon_dot.cpp)
  # GCC's early scheduler hoists a whole step's loads, and spills the sums.
  set(processor_options $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()
list(TRANSFORM processor_kernels PREPEND kernels/)
mpnet_layer(backends/cpu
  SOURCES attention.cpp cpu_ops.cpp direct_product.cpp operands.cpp product.cpp row_format.cpp
          strassen_product.cpp weight_store.cpp kernels/kernel_set.cpp kernels/portable.cpp
          kernels/row_kernels.cpp ${processor_kernels}
  USES base ops
  LIBRARIES hwy::hwy)
# Sums are floats or integers in the same words. A compiler that fused multiplications and additions
# in one copy of a loop but not in another would make a row's bits depend on its place in a batch.
target_compile_options(mpnet_cpu PRIVATE -fno-strict-aliasing -ffp-contract=off ${processor_options})

mpnet_layer(model
  SOURCES config.cpp encoder.cpp parameters.cpp relative_bias.cpp
  USES base io ops
  LIBRARIES nlohmann_json::nlohmann_json)

mpnet_layer(runtime
  SOURCES batching.cpp engine.cpp loading.cpp
  USES backends/cpu backends/reference base hub ops text)

mpnet_layer(tasks
  SOURCES embedding_call.cpp embedding_head.cpp embedding_recipe.cpp similarity.cpp
          text_embedding.cpp tokenizer.cpp verify.cpp
  USES base hub io model ops runtime text
  LIBRARIES nlohmann_json::nlohmann_json)

add_library(mpnet::mpnet ALIAS mpnet_tasks)
