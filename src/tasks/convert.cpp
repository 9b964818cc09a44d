#include "base/fail.h"
#include "io/safetensors.h"
#include "mpnet/checkpoints.h"
#include "runtime/network.h"
#include "tasks/classifier_model.h"
#include "tasks/embedding_recipe.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

// Other libraries read these, so they are copied if they are at hand.
constexpr const char* kCompanions[] = {"vocab.txt",
                                       "sentencepiece.bpe.model",
                                       "special_tokens_map.json",
                                       "added_tokens.json",
                                       "README.md",
                                       "LICENSE"};

// Everything that any of our classes reads of a model.
struct WholeModel {
  WholeModel(ModelFiles& files, const Settings& settings) : folder(find_encoder_folder(files)) {
    read_config(find_config(files, folder));
    read_tokenizer_spec([&](const std::string& name) { return files.find(folder / name); });
    const bool modules = files.find("modules.json").has_value();
    const Json kind =
        Json::read_if_any(files.find("config_sentence_transformers.json"))["model_type"];
    if (modules && kind.value_or<std::string>("") != "CrossEncoder") {
      for (const auto& module : EmbeddingRecipe::read(files, settings).modules) {
        if (const auto* dense = std::get_if<DenseModule>(&module))
          dense_weights.push_back(dense->files);
      }
    }
    if (modules) files.find(folder / "sentence_bert_config.json");
    if (modules && files.find(kSetFitHead)) files.find(kSetFitConfig);
    checkpoint = find_checkpoint(files, folder);
  }

  fs::path folder;
  std::vector<WeightFiles> dense_weights;
  CheckpointFiles checkpoint;
};

}  // namespace

fs::path download(std::string_view model, const Settings& settings) {
  const std::unique_ptr<ModelFiles> files = open_model(model, settings, Freshness::newest);
  const WholeModel whole(*files, settings);
  files->keep();
  return files->folder();
}

void convert(std::string_view model, const fs::path& folder, const Settings& settings) {
  create_folder_whole(folder, {"modules.json", "config.json"}, [&](const fs::path& draft) {
    const std::unique_ptr<ModelFiles> files = open_model(model, settings);
    const WholeModel whole(*files, settings);
    for (const Json& module : Json::read_if_any(files->find("modules.json")).items()) {
      files->find(fs::path(module["path"].value_or<std::string>("")) / "config.json");
    }
    std::set<std::string> copied = files->found();
    for (const char* name : kCompanions) {
      if (files->holds(whole.folder / name))
        copied.insert((whole.folder / name).lexically_normal());
    }
    const auto name_of = [&](const fs::path& path) {
      return path.lexically_relative(files->folder());
    };
    const auto leave_out = [&](const WeightFiles& weights) {
      copied.erase(name_of(weights.named));
      for (const fs::path& part : weights.parts) copied.erase(name_of(part));
    };
    leave_out(whole.checkpoint.weights);
    for (const WeightFiles& dense : whole.dense_weights) leave_out(dense);

    for (const std::string& name : copied) {
      make_folder((draft / name).parent_path());
      replace_file(draft / name,
                   [&](File& file) { file.write(MappedFile(files->folder() / name).text()); });
    }
    for (const WeightFiles& dense : whole.dense_weights) {
      replace_file(draft / name_of(dense.named).replace_filename("model.safetensors"),
                   [&](File& file) { write_safetensors(dense.read(), file); });
    }
    Checkpoint checkpoint = whole.checkpoint.read();
    const Head head = checkpoint.best_head();
    Network(Engine(settings, Use::embeddings), std::move(checkpoint), head)
        .save(draft / whole.folder);
  });
}

}  // namespace mpnet
