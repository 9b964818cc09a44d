#pragma once

#include "mpnet/error.h"
#include "mpnet/files.h"
#include "mpnet/matrix.h"
#include "mpnet/settings.h"
#include "mpnet/text_embedding.h"
#include "mpnet/texts.h"
#include "mpnet/tokenizer.h"
#include "mpnet/verify.h"
#include "mpnet/version.h"
