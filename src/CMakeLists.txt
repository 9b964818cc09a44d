add_library(mpnet)
add_library(mpnet::mpnet ALIAS mpnet)
target_compile_features(mpnet PUBLIC cxx_std_23)
target_include_directories(mpnet PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(mpnet PRIVATE fmt::fmt)
set_target_properties(mpnet PROPERTIES VERSION "${PROJECT_VERSION}"
                                       SOVERSION "${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}")

mpnet_layer(base
  SOURCES arena.cpp base64.cpp environment.cpp instruction_set.cpp settings.cpp tensor.cpp
          thread_pool.cpp utf8.cpp
  LIBRARIES PkgConfig::mpnet_utf8proc Threads::Threads)
target_compile_definitions(mpnet_base PRIVATE MPNET_VERSION="${PROJECT_VERSION}")

mpnet_layer(io
  SOURCES cell_record.cpp conll.cpp delimited.cpp delimited_rows.cpp documents.cpp field_names.cpp
          file.cpp fingerprint.cpp json.cpp json_records.cpp logistic_head.cpp npy.cpp paddle_weights.cpp
          pickle.cpp pickled_array.cpp plain_lines.cpp safetensors.cpp table_layout.cpp tables.cpp
          text_stream.cpp torch_weights.cpp weights.cpp zip.cpp
  USES base
  LIBRARIES Iconv::Iconv ZLIB::ZLIB
  HEADERS nlohmann_json::nlohmann_json PkgConfig::mpnet_xxhash)

mpnet_layer(text
  SOURCES added_tokens.cpp character_map.cpp encoding.cpp normalizer.cpp tokenizer.cpp
          tokenizer_spec.cpp unicode.cpp unigram_segmenter.cpp word_piece.cpp
          word_piece_segmenter.cpp
  USES base io
  LIBRARIES PkgConfig::mpnet_utf8proc
  HEADERS nlohmann_json::nlohmann_json)

if(MPNET_WITH_CURL)
  set(transport curl_transport.cpp)
  set(transport_library CURL::libcurl)
else()
  set(transport no_transport.cpp)
  set(transport_library "")
endif()
mpnet_layer(hub
  SOURCES cache.cpp checksum.cpp client.cpp model_files.cpp options.cpp ${transport}
  USES base io
  LIBRARIES PkgConfig::mpnet_md ${transport_library}
  HEADERS nlohmann_json::nlohmann_json)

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
  SOURCES attention.cpp cpu_ops.cpp cpu_training_ops.cpp direct_product.cpp operands.cpp product.cpp
          row_format.cpp strassen_product.cpp weight_store.cpp kernels/kernel_set.cpp
          kernels/portable.cpp kernels/row_kernels.cpp ${processor_kernels}
  USES base ops
  LIBRARIES hwy::hwy)
# Sums are floats or integers in the same words. A compiler that fused multiplications and additions
# in one copy of a loop but not in another would make a row's bits depend on its place in a batch.
target_compile_options(mpnet_cpu PRIVATE -fno-strict-aliasing -ffp-contract=off ${processor_options})
if(CMAKE_CXX_FLAGS MATCHES "sanitize=address")
  # These checks would keep every vector in memory. Bounds and arithmetic are still checked.
  target_compile_options(mpnet_cpu PRIVATE -O2 -fno-sanitize-address-use-after-scope
                         -fno-sanitize=alignment,null,object-size,pointer-overflow,vptr)
endif()
# Each kernel's file compiles the same headers for another instruction set.
set_target_properties(mpnet_cpu PROPERTIES UNITY_BUILD OFF)

include(GNUInstallDirs)
mpnet_layer(backends/cuda SOURCES module.cpp USES base ops LIBRARIES ${CMAKE_DL_LIBS})
target_compile_definitions(mpnet_cuda PRIVATE MPNET_LIBRARY_FOLDER="${CMAKE_INSTALL_LIBDIR}")
if(MPNET_WITH_CUDA)
  add_subdirectory(backends/cuda/module)
endif()

mpnet_layer(model
  SOURCES checkpoint.cpp config.cpp encoder.cpp head.cpp losses.cpp parameters.cpp relative_bias.cpp
          saving.cpp
  USES base io ops
  HEADERS nlohmann_json::nlohmann_json)

mpnet_layer(runtime
  SOURCES batching.cpp engine.cpp loading.cpp network.cpp probe.cpp vectors.cpp
  USES backends/cpu backends/cuda backends/reference base hub io model ops text
  HEADERS nlohmann_json::nlohmann_json)

mpnet_layer(tasks
  SOURCES answer.cpp choose.cpp chunks.cpp classify.cpp convert.cpp embedding_call.cpp
          embedding_chunks.cpp embedding_folder.cpp embedding_head.cpp embedding_recipe.cpp
          evaluate.cpp evaluate_classifiers.cpp evaluate_tokens.cpp evaluate_vectors.cpp
          example_files.cpp examples.cpp fill_mask.cpp inspect.cpp labels.cpp metrics.cpp models.cpp
          padded_batch.cpp plan.cpp setfit.cpp spans.cpp tag.cpp text_embedding.cpp text_model.cpp
          text_network.cpp tokenizer.cpp usual_task.cpp verify.cpp windows.cpp
  USES base hub io model ops runtime text
  HEADERS nlohmann_json::nlohmann_json)

mpnet_layer(train
  SOURCES batches.cpp comparison.cpp corpus.cpp curves.cpp distillation.cpp head_start.cpp
          history.cpp label_names.cpp learner.cpp losses.cpp optimizer.cpp options.cpp
          output_folder.cpp parameter_store.cpp pretraining.cpp recipe.cpp remarks.cpp
          run_settings.cpp samples.cpp starting_point.cpp student.cpp syllabus.cpp tape.cpp
          teacher.cpp trainer.cpp
  USES base hub io model ops runtime tasks text
  HEADERS nlohmann_json::nlohmann_json)

mpnet_layer(jobs
  SOURCES embed_file.cpp file_job.cpp partial_output.cpp row_groups.cpp vector_index.cpp
          vector_notes.cpp
  USES base io
  HEADERS nlohmann_json::nlohmann_json)

mpnet_embed_text(mpnet_tasks tasks/attention_page.html tasks/attention_page.h kAttentionPage)
